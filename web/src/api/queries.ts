// What is fetched on demand. `staleness.ts` says which events make each one stale.
import { skipToken, useQuery } from "@tanstack/react-query";
import { useWorkspace } from "@/state/route";
import { api, data } from "./client";
import { pagesQuery, usePages } from "./pages";

export const useEnvironment = () =>
  useQuery({ queryKey: ["environment"], queryFn: () => data(api.GET("/api/environment")) });

export const useProviders = () =>
  useQuery({
    queryKey: ["providers"],
    queryFn: async () => (await data(api.GET("/api/models"))).providers,
  });

export function threadsQuery(po_name: string, workspace_session_id: string) {
  const query = { po_name, workspace_session_id, count: 200 };
  return pagesQuery(
    ["threads", po_name, query],
    (cursor) => data(api.GET("/api/sessions", { params: { query: { ...query, cursor } } })),
    (page) => page.sessions,
  );
}

export function useRuns(filter: { po_name?: string; thread_id?: string; roots_only?: boolean }) {
  const query = { ...filter, workspace_session_id: useWorkspace(), count: 40 };
  return usePages(
    ["runs", query],
    (cursor) => data(api.GET("/api/runs", { params: { query: { ...query, cursor } } })),
    (page) => page.runs,
  );
}

export const useTimeline = (run_id: string | undefined) =>
  useQuery({
    queryKey: ["timeline", run_id],
    queryFn: run_id
      ? () => data(api.GET("/api/runs/{run_id}/timeline", { params: { path: { run_id } } }))
      : skipToken,
  });
