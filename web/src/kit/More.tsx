import { ChevronsDown } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Pages } from "@/api/pages";
import { grouped } from "@/lib/format";
import { Alert } from "./Alert";

/** The last row of a list that has more. */
export function More({ of: pages }: { of: Pages<unknown> }) {
  if (!pages.hasNextPage) return null;
  return (
    <>
      <Alert>{pages.isFetchNextPageError && pages.error.message}</Alert>
      <button
        type="button"
        onClick={() => pages.isFetchingNextPage || pages.fetchNextPage()}
        className="row justify-center font-medium text-accent"
      >
        <ChevronsDown /> {pages.isFetchingNextPage ? "Loading…" : "Show more"}
      </button>
    </>
  );
}

const PAGE = 20;

/** `upTo` is the index of an item that must be shown. */
type PagedProps<T> = { items: T[]; upTo?: number; children: (item: T) => ReactNode };

/** A list that is here already, but would be too long to read or to draw at once. */
export function Paged<T>({ items, upTo = 0, children }: PagedProps<T>) {
  const [shown, setShown] = useState(Math.max(PAGE, upTo + 1));
  return (
    <div>
      {items.slice(0, shown).map(children)}
      {items.length > shown && (
        <button
          type="button"
          data-repeats
          onClick={() => setShown(shown * 5)}
          className="row justify-center font-medium text-accent"
        >
          <ChevronsDown /> Show more ({grouped(items.length - shown)} left)
        </button>
      )}
    </div>
  );
}
