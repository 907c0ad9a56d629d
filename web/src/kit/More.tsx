import { ChevronsDown } from "lucide-react";
import type { Pages } from "@/api/pages";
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
