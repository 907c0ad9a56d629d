import { type Api, cache } from "./client";

const BATCH_MS = 150;
const stale = new Set<string>();

/** Fetch again the queries whose key starts so. A burst of calls costs one fetch. */
export function refresh(...key: string[]) {
  const name = JSON.stringify(key);
  if (stale.has(name)) return;
  stale.add(name);
  const check = () => {
    // A fetch under way may have read too early, and cancelling it could starve a slow query.
    if (cache.isFetching({ queryKey: key })) return void setTimeout(check, BATCH_MS);
    stale.delete(name);
    cache.invalidateQueries({ queryKey: key });
  };
  setTimeout(check, BATCH_MS);
}

export function refreshAfter({ event, po_name, thread_id }: Api["Recorded"]) {
  refresh("timeline");
  if (event.kind.startsWith("artifact_") || event.kind === "run_ended") refresh("artifact");
  if (event.kind === "run_ended") refresh("changes", "thread", thread_id);
  switch (event.kind) {
    case "thread_opened":
    case "run_queued":
    case "run_started":
    case "run_ended":
    case "asked":
    case "answered":
      if (event.kind === "answered") refresh("grants");
      refresh("threads", po_name);
      refresh("runs");
      return refresh("loom");
    case "change_checked":
      return refresh("definitions");
    case "call_finished":
      if (event.name === "update_plan") refresh("plan", thread_id);
      return refresh("loom");
    case "data_changed":
      return refresh("data", event.workspace_id);
  }
}
