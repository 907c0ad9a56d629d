import { GitCompareArrows } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "./Button";
import { Diff } from "./Code";

type Props = {
  /** What changed meanwhile, in a sentence. */
  children: ReactNode;
  onKeepMine: () => void;
  onTakeTheirs: () => void;
  disabled?: boolean;
} & ({ /** Unified, from theirs to mine. */ diff: string } | { mine: string; theirs: string });

/** Two changes to one thing that cannot both stand. Nothing is lost until the person chooses. */
export function Conflict({ children, onKeepMine, onTakeTheirs, disabled, ...texts }: Props) {
  return (
    <div role="alert" className="space-y-2 rounded-md border border-warn/40 p-2.5">
      <p className="flex gap-2 text-warn">
        <GitCompareArrows className="mt-0.5" />
        <span className="min-w-0 wrap-anywhere">{children}</span>
      </p>
      <div className="flex flex-wrap items-center justify-end gap-2">
        <span className="flex-1 text-xs whitespace-nowrap text-muted">
          <code className="text-bad">-</code> theirs, <code className="text-accent">+</code> mine
        </span>
        <Button disabled={disabled} onClick={onTakeTheirs}>
          Take theirs
        </Button>
        <Button disabled={disabled} onClick={onKeepMine}>
          Keep mine
        </Button>
      </div>
      <Diff text={"diff" in texts ? texts.diff : difference(texts.theirs, texts.mine)} />
    </div>
  );
}

const CONTEXT = 3;

/** One hunk, from the first line that differs to the last. */
function difference(theirs: string, mine: string) {
  const [old, now] = [theirs ? theirs.split("\n") : [], mine ? mine.split("\n") : []];
  const most = Math.min(old.length, now.length);
  let [start, end] = [0, 0];
  while (start < most && old[start] === now[start]) start++;
  while (start + end < most && old.at(-1 - end) === now.at(-1 - end)) end++;
  const marked = (mark: string, lines: string[]) => lines.map((line) => mark + line);
  return [
    `@@ line ${start + 1} @@`,
    ...marked(" ", old.slice(0, start).slice(-CONTEXT)),
    ...marked("-", old.slice(start, old.length - end)),
    ...marked("+", now.slice(start, now.length - end)),
    ...marked(" ", old.slice(old.length - end).slice(0, CONTEXT)),
  ].join("\n");
}
