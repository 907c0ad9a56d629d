// What trees changed in their working directories. `socket.ts` says when it is stale.
import { queryOptions } from "@tanstack/react-query";
import { type Api, api, data } from "@/api/client";

/** One request for all the runs of a thread, with no diffs. */
export async function threadChanges(thread_id: string) {
  const params = { path: { thread_id } };
  return (await data(api.GET("/api/threads/{thread_id}/changes", { params }))).changes;
}

export const changesQuery = (run_id: string) =>
  queryOptions({
    queryKey: ["changes", "run", run_id],
    queryFn: () => data(api.GET("/api/runs/{run_id}/changes", { params: { path: { run_id } } })),
  });

export type Verb = "undo" | "redo";

export const putBack = (verb: Verb, run_id: string, body: UndoOptions) =>
  data(api.POST(`/api/runs/{run_id}/${verb}`, { params: { path: { run_id } }, body }));

export type UndoOptions = { dry_run?: boolean; force?: boolean; paths?: string[] };

/** Undo walks back through a thread's runs, and redo walks forward again, as in an editor. */
export function runFor(verb: Verb | "diff", changed: Api["ChangeSummary"][]) {
  if (verb === "diff") return changed.at(-1);
  if (verb === "undo") return changed.findLast(({ state }) => state !== "undone");
  const next = changed[changed.findLastIndex(({ state }) => state === "applied") + 1];
  return next ?? changed.findLast(({ state }) => state !== "applied");
}
