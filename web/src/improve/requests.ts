import { useQuery } from "@tanstack/react-query";
import { useSubmit } from "@/api/changes";
import { type Api, api, cache, data } from "@/api/client";
import { refresh } from "@/api/staleness";
import { paramsOf } from "@/cases/requests";

const SEARCH = "/api/prompt_objects/{po_name}/search";
const keyOf = (object: string) => ["definitions", "search", object];

/** No event tells of a search, so it is asked for. */
export const useSearch = (object: string) =>
  useQuery({
    queryKey: keyOf(object),
    queryFn: () => data(api.GET(SEARCH, { params: paramsOf(object) })),
    refetchInterval: ({ state }) => (state.data?.running ? 500 : 4000),
  });

export const planOf = (object: string, body: Api["NewSearch"]) =>
  data(api.POST(`${SEARCH}/plan`, { params: paramsOf(object), body }));

/** A change that the server answers with the search as it is then. */
function useSearchChange<Input = void>(
  object: string,
  change: (input: Input) => Promise<Api["SearchState"]>,
  onSuccess?: () => void,
) {
  return useSubmit(change, {
    onSuccess: async (state) => {
      // An answer that is on its way was read before the change.
      await cache.cancelQueries({ queryKey: keyOf(object) });
      cache.setQueryData(keyOf(object), state);
      onSuccess?.();
    },
    onError: () => refresh(...keyOf(object)),
  });
}

export const useStart = (object: string, onSuccess?: () => void) =>
  useSearchChange(
    object,
    (body: Api["NewSearch"]) => data(api.POST(SEARCH, { params: paramsOf(object), body })),
    onSuccess,
  );

export const useStop = (object: string) =>
  useSearchChange(object, async () => {
    await data(api.DELETE(SEARCH, { params: paramsOf(object) }));
    return data(api.GET(SEARCH, { params: paramsOf(object) }));
  });

export const useApply = (object: string) =>
  useSearchChange(object, (search_id: string) =>
    data(api.POST(`${SEARCH}/apply`, { params: paramsOf(object), body: { search_id } })),
  );
