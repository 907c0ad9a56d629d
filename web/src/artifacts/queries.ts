// The socket's state has only the latest 500 artifacts of all workspaces, so these are fetched.
import { keepPreviousData, queryOptions, useQuery } from "@tanstack/react-query";
import { type Api, api, data, Refused } from "@/api/client";
import { usePages } from "@/api/pages";
import { useWorkspace } from "@/state/route";

/** With no revision, it follows the latest. The data is null if there is no such thing. */
export function useArtifact(artifact_id: string, revision?: number) {
  const params = { path: { artifact_id }, query: { revision, count: 0 } };
  return useQuery({
    queryKey: ["artifact", artifact_id, revision],
    placeholderData: keepPreviousData,
    queryFn: () =>
      data(api.GET("/api/artifacts/{artifact_id}", { params })).catch((error) => {
        if (error instanceof Refused && error.status === 404) return null;
        throw error;
      }),
  });
}

/** Of the chosen workspace, last rendered first. */
export function useArtifactList() {
  const query = { workspace_session_id: useWorkspace(), count: 200 };
  return usePages(
    ["artifact", "list", query],
    (cursor) => data(api.GET("/api/artifact_heads", { params: { query: { ...query, cursor } } })),
    (page) => page.artifacts,
  );
}

export function byObjectQuery(workspace_session_id: string) {
  const query = { workspace_session_id };
  return queryOptions({
    queryKey: ["artifact", "by object", query],
    queryFn: async () =>
      (await data(api.GET("/api/artifact_heads/by_object", { params: { query } }))).artifacts,
  });
}

function useByObject<T>(select: (heads: Api["ArtifactHead"][]) => T) {
  return useQuery({ ...byObjectQuery(useWorkspace()), select });
}

/** What each object of the chosen workspace rendered last, in the order of their names. */
export const useLastOfEach = () => useByObject((heads) => heads);

export const useLastOf = (object: string | undefined) =>
  useByObject((heads) => heads.find((each) => each.owner_po === object) ?? null).data;

/** From the address, where it may be anything. */
export const asRevision = (text: string | undefined) =>
  text && /^[1-9]\d{0,8}$/.test(text) ? Number(text) : undefined;

/** For the address. The latest revision has none, so that it is followed by the next. */
export const pinnedRevision = ({ revision, latest_revision }: Api["ArtifactHead"]) =>
  revision < latest_revision ? String(revision) : undefined;
