// Runs first in an artifact's frame: PromptObjects, and showing and reporting errors.
const tell = (message) => parent.postMessage(message, "*");
const listeners = new Set();
const unsettled = new Map();
let data;
let sends = 0;
let hasFailed = false;

// A refusal is the host's to show. It is no fault of the artifact's code.
class Refusal extends Error {}
// Ends a handler that has to wait for the answer to a dialog.
class Asking extends Error {}

async function ask(request, text) {
  // Putting a draft back fires the page's handlers, and those must not act for the person.
  if (isOnlyRestored) throw new Refusal("Nothing is sent until the person uses this page.");
  if (wasAskedBefore(request)) return;
  const delivers = partOfDraftIn(text);
  try {
    await new Promise((resolve, reject) => {
      unsettled.set(++sends, { resolve, reject });
      tell({ ...request, id: sends, delivers });
    });
  } catch (refusal) {
    giveBack(delivers);
    throw refusal;
  }
  forget(delivers);
}

window.PromptObjects = Object.freeze({
  async send(message) {
    const text = (typeof message === "string" ? message : JSON.stringify(message)) ?? "";
    return ask({ type: "po:send", message: text }, text);
  },
  async set(key, value) {
    const text = JSON.stringify(value) ?? "null";
    return ask({ type: "po:set", key: String(key), value: JSON.parse(text) }, text);
  },
  onData(listener) {
    listeners.add(listener);
    if (data) queueMicrotask(() => listeners.has(listener) && listener(data));
    return () => void listeners.delete(listener);
  },
});

addEventListener("message", ({ source, data: message }) => {
  if (source !== parent) return;
  if (message?.type === "po:data") {
    data = message.data;
    for (const listener of [...listeners]) queueMicrotask(() => listener(data));
  } else if (message?.type === "po:draft") {
    takeDraft(message.draft);
  } else if (message?.type === "po:theme") {
    takeTheme(message.theme);
  } else if (message?.type === "po:sent") {
    const send = unsettled.get(message.id);
    unsettled.delete(message.id);
    if (message.error) send?.reject(new Refusal(message.error));
    else send?.resolve();
  }
});

function fail(cause) {
  if (hasFailed) return;
  hasFailed = true;
  const message = String(cause).slice(0, 2000);
  tell({ type: "po:error", message });
  const banner = document.createElement("pre");
  banner.setAttribute("role", "alert");
  banner.textContent = `This artifact failed.\n${message}`;
  banner.style.cssText =
    "position:fixed;inset:auto 0 0;z-index:2147483647;max-height:60vh;overflow:auto;margin:0;" +
    "padding:10px 12px;white-space:pre-wrap;font:12px/1.5 ui-monospace,monospace;" +
    "color:#7f1d1d;background:#fef2f2;border-top:1px solid #fca5a5";
  document.documentElement.append(banner);
}

addEventListener("error", (event) => {
  const { error, message } = event;
  if (error instanceof Asking) event.preventDefault();
  else if (!message?.startsWith("ResizeObserver loop")) fail(error ?? message);
});
addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof Refusal || event.reason instanceof Asking)
    event.preventDefault();
  else fail(event.reason);
});
addEventListener("securitypolicyviolation", ({ blockedURI, effectiveDirective }) => {
  // A missing picture or font leaves an artifact usable.
  if (/^(script|connect)-src/.test(effectiveDirective))
    fail(`${blockedURI} was blocked: an artifact has no network. Put what it needs inline.`);
});
addEventListener("submit", (event) => event.preventDefault());
addEventListener("click", (event) => {
  const link = event.target.closest?.("a[href]");
  if (link && !link.getAttribute("href").startsWith("#")) event.preventDefault();
});

// A sandbox has no storage, and code that expects some would stop at its first line.
for (const name of ["localStorage", "sessionStorage"]) {
  const items = new Map();
  const value = {
    getItem: (key) => items.get(String(key)) ?? null,
    setItem: (key, item) => void items.set(String(key), String(item)),
    removeItem: (key) => void items.delete(String(key)),
    clear: () => items.clear(),
  };
  Object.defineProperty(window, name, { value });
}
// No Content-Security-Policy covers these.
delete window.RTCPeerConnection;
delete window.webkitRTCPeerConnection;

addEventListener("DOMContentLoaded", () => tell({ type: "po:ready" }));
