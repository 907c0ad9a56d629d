import type { ReactNode } from "react";

/** Titled rows of a list that has several kinds. */
export function Group({ title, children }: { title: string; children: ReactNode }) {
  return (
    <section aria-label={title} className="mb-1.5 border-b pb-1.5 last:mb-0 last:border-0">
      <h3 className="eyebrow px-2 pt-1.5 pb-1">{title}</h3>
      {children}
    </section>
  );
}
