// A request that arrives while the tab is hidden is told by the browser, if that is allowed.
import { useLive } from "./live";
import { show } from "./overlays";

const shown = new Map<string, Notification>();

/** Browsers offer notifications only to loopback and HTTPS pages. */
export const permission = () => ("Notification" in window ? Notification.permission : undefined);

/** Gives the function that stops it. */
export function notifyOfRequests() {
  return useLive.subscribe(({ state }, { state: before }) => {
    if (!state || !before || state.requests === before.requests) return;
    const open = new Set(state.requests.map(({ id }) => id));
    for (const [id, notification] of shown)
      if (!open.has(id) && shown.delete(id)) notification.close();
    if (!document.hidden || permission() !== "granted") return;
    const known = new Set(before.requests.map(({ id }) => id));
    // One for a burst: the inbox that it opens has the rest.
    const request = state.requests.find(({ id }) => !known.has(id));
    if (!request) return;
    try {
      // With one tag, several tabs tell it once.
      const options = { body: request.question.slice(0, 300), tag: request.id };
      const notification = new Notification(`${request.po_name} needs you`, options);
      notification.onclick = () => {
        window.focus();
        show("inbox");
      };
      shown.set(request.id, notification);
    } catch {
      // Phones take notifications only from a service worker. The title still has the count.
    }
  });
}
