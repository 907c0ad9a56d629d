import { type QueryKey, useInfiniteQuery } from "@tanstack/react-query";

type Page = { next_cursor?: string | null };

export type Pages<Item> = ReturnType<typeof usePages<Page, Item>>;

/** A listing that the server cuts short. `kit/More` says so, and goes on. */
export function usePages<Reply extends Page, Item>(
  queryKey: QueryKey,
  fetchPage: (cursor: string | undefined) => Promise<Reply>,
  itemsOf: (reply: Reply) => Item[],
) {
  return useInfiniteQuery({
    queryKey,
    queryFn: ({ pageParam }) => fetchPage(pageParam),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (last) => last.next_cursor,
    select: ({ pages }) => pages.flatMap(itemsOf),
  });
}
