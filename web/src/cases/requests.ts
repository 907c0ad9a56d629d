import { useQuery } from "@tanstack/react-query";
import { useSubmit } from "@/api/changes";
import { type Api, api, cache, data } from "@/api/client";
import { refresh } from "@/api/staleness";

const keyOf = (object: string) => ["definitions", "cases", object];

export const paramsOf = (po_name: string) => ({ path: { po_name } });

/** No event tells of a case's file or of its results, so they are asked for. */
export const useCases = (object: string) =>
  useQuery({
    queryKey: keyOf(object),
    queryFn: () =>
      data(api.GET("/api/prompt_objects/{po_name}/cases", { params: paramsOf(object) })),
    refetchInterval: ({ state }) => (state.data?.running ? 500 : 4000),
  });

/** A change that the server answers with the cases as they are then. */
export function useCaseChange<Input = void>(
  object: string,
  change: (input: Input) => Promise<Api["CaseList"]>,
  onSuccess?: (input: Input) => void,
) {
  return useSubmit(change, {
    onSuccess: (list, input) => {
      onSuccess?.(input);
      cache.setQueryData(keyOf(object), list);
      refresh("definitions");
    },
    onError: () => refresh(...keyOf(object)),
  });
}

export const patch = (object: string, body: Api["CaseChange"]) =>
  data(api.PATCH("/api/prompt_objects/{po_name}/cases", { params: paramsOf(object), body }));
