import { LoaderCircle, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { Empty } from "./Empty";
import { Worded } from "./Worded";

type Props<T> = {
  query: { data?: T; error: Error | null; refetch: () => unknown };
  children: (data: T) => ReactNode;
};

/** Shows a query's data, or else why there is none. */
export function Loaded<T>({ query, children }: Props<T>) {
  if (query.data !== undefined) return children(query.data);
  if (!query.error) return <Loading />;
  return (
    <Empty icon={TriangleAlert} title="This did not load" action={["Try again", query.refetch]}>
      <Worded text={query.error.message} />
    </Empty>
  );
}

export function Loading() {
  return (
    <div role="status" aria-label="Loading" className="grid h-full flex-1 place-items-center p-6">
      <LoaderCircle className="size-4 text-edge motion-safe:animate-spin" />
    </div>
  );
}
