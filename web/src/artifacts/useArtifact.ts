import { keepPreviousData, skipToken, useQuery } from "@tanstack/react-query";
import { api, data } from "@/api/client";

export function useArtifact(artifact_id: string | undefined, revision?: number) {
  const query = { revision };
  return useQuery({
    queryKey: ["artifact", artifact_id, revision],
    placeholderData: keepPreviousData,
    queryFn: artifact_id
      ? () =>
          data(
            api.GET("/api/artifacts/{artifact_id}", { params: { path: { artifact_id }, query } }),
          )
      : skipToken,
  });
}
