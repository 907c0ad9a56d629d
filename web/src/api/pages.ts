import { infiniteQueryOptions, type QueryKey, useInfiniteQuery } from "@tanstack/react-query";

type Page = { next_cursor?: string | null };

export type Pages<Item> = ReturnType<typeof usePages<Page, Item>>;

/** A listing that the server cuts short. `kit/More` says so, and goes on. */
export function pagesQuery<Reply extends Page, Item>(
  queryKey: QueryKey,
  fetchPage: (cursor: string | undefined) => Promise<Reply>,
  itemsOf: (reply: Reply) => Item[],
) {
  return infiniteQueryOptions({
    queryKey,
    queryFn: ({ pageParam }) => fetchPage(pageParam),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (last) => last.next_cursor,
    select: ({ pages }) => pages.flatMap(itemsOf),
  });
}

export const usePages = <Reply extends Page, Item>(
  ...listing: Parameters<typeof pagesQuery<Reply, Item>>
) => useInfiniteQuery(pagesQuery(...listing));
