import { ChevronRight } from "lucide-react";
import { type ReactNode, useState } from "react";

type Props = { summary: ReactNode; open?: boolean; tools?: ReactNode; children: ReactNode };

/** A line that unfolds. What is inside is mounted, and so fetched, only while it is open. */
export function Fold({ summary, open: initially = false, tools, children }: Props) {
  const [open, setOpen] = useState(initially);
  const line = (
    <button
      type="button"
      data-repeats
      aria-expanded={open}
      onClick={() => setOpen(!open)}
      className="row py-1"
    >
      <ChevronRight className={`text-muted transition-transform ${open ? "rotate-90" : ""}`} />
      {summary}
    </button>
  );
  return (
    <div className="min-w-0">
      {tools ? (
        <div className="flex items-center gap-1">
          {line}
          {tools}
        </div>
      ) : (
        line
      )}
      {open && <div className="mt-1 mb-2 ml-3.5 space-y-2 border-l pl-3">{children}</div>}
    </div>
  );
}
