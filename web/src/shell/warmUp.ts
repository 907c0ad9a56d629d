// Drawing the page holds up the browser, so what it will need is fetched first, and it is drawn once.
import { type Api, cache } from "@/api/client";
import { threadsQuery } from "@/api/queries";
import { byObjectQuery } from "@/artifacts/queries";
import { firstObject } from "@/state/live";
import { currentWorkspace, useRoute } from "@/state/route";
import { likeliestThread, NEW_THREAD } from "@/state/threads";
import { prefetchThread } from "@/transcript/useThreadEvents";
import { loadEditor } from "@/views/browser/SourcePane";
import { sourceQuery } from "@/views/browser/useEditing";

const LONGEST_WAIT_MS = 300;

async function prefetch(state: Api["State"]) {
  const { view, object = firstObject(state), thread } = useRoute.getState();
  if (!object || view === "window") return;
  const workspace = currentWorkspace();
  const path = state.objects.find(({ name }) => name === object)?.path;
  if (view === "browser" && path) {
    loadEditor();
    cache.prefetchQuery(sourceQuery(path));
  }
  if (["floor", "images", "cockpit"].includes(view)) cache.prefetchQuery(byObjectQuery(workspace));
  const { pages } = await cache.fetchInfiniteQuery(threadsQuery(object, workspace));
  const shown = thread ?? likeliestThread(workspace, object, pages[0]?.sessions ?? []);
  if (shown && shown !== NEW_THREAD) await prefetchThread(shown);
}

/** It never fails: the pane whose data this is says what went wrong. */
export const warmUp = (state: Api["State"]) =>
  Promise.race([
    prefetch(state).catch(() => {}),
    new Promise((done) => setTimeout(done, LONGEST_WAIT_MS)),
  ]);
