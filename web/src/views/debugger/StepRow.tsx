import {
  ChevronRight,
  CornerDownLeft,
  FoldVertical,
  MessageSquare,
  Send,
  Sparkles,
  Wrench,
} from "lucide-react";
import type { Api } from "@/api/client";
import { Badge } from "@/kit/Badge";
import { Link } from "@/kit/Link";
import { Status } from "@/kit/Status";
import { duration, plural } from "@/lib/format";
import { gistOf, hasFailed, type Row, titleOf } from "./rows";

type Step = Api["Step"];

const ICONS = {
  message: MessageSquare,
  model: Sparkles,
  summary: FoldVertical,
  call: Wrench,
  ending: CornerDownLeft,
};
const INDENT_PX = 16;
// The row's padding and the column of numbers.
const GUTTER_PX = 44;

export const iconOf = (step: Step) => (step.child_run_ids.length ? Send : ICONS[step.kind]);

function colourOf(step: Step) {
  if (hasFailed(step)) return "bg-bad";
  if (step.status === "waiting") return "bg-warn";
  if (step.status === "running") return "bg-accent motion-safe:animate-pulse";
  return step.kind === "model" ? "bg-accent" : "bg-edge";
}

type Props = {
  row: Row;
  /** The run that stays in the address. */
  run: string;
  chosen: boolean;
  asking: boolean;
  folded: boolean;
  onFold?: () => void;
  /** In milliseconds: when the tree began, how long it has lasted, and how long the step has. */
  times: { start: number; span: number; took: number };
};

export function StepRow({ row, run, chosen, asking, folded, onFold, times }: Props) {
  const { step, number, callers, beneath } = row;
  const Icon = iconOf(step);
  const indent = callers.length * INDENT_PX;
  const lasts = step.kind !== "message" && step.kind !== "ending";
  const share = (ms: number) => `${(ms / times.span) * 100}%`;
  const errors = folded ? beneath.filter(hasFailed).length : 0;
  const status = step.cancelled ? "cancelled" : asking ? "waiting_for_human" : step.status;
  return (
    <div className="relative">
      <Link
        to={{ view: "debugger", run, step: String(step.id) }}
        aria-current={chosen}
        className="row h-7 rounded-none py-0 pr-3 pl-1"
      >
        <span className="h-full shrink-0 guides" style={{ width: indent, marginRight: 8 }} />
        <Icon className={step.kind === "model" ? "text-accent" : "text-muted"} />
        <span className="max-w-1/2 shrink-0 truncate font-medium">{titleOf(step)}</span>
        <span className="w-0 flex-1 truncate text-xs text-muted">{gistOf(step)}</span>
        {step.stub && <Badge tone="warn">Stub</Badge>}
        {folded && <Badge>{plural(beneath.length, "step")}</Badge>}
        {errors > 0 && <Badge tone="bad">{plural(errors, "error")}</Badge>}
        {step.status !== "ok" && <Status brief of={status} />}
        <span className="relative h-2 w-1/5 shrink-0 @max-xl:hidden">
          <span
            className={`absolute h-full min-w-1 rounded-sm ${colourOf(step)}`}
            style={{
              left: share(Date.parse(step.started_at) - times.start),
              width: share(times.took),
            }}
          />
        </span>
        <span className="w-13 shrink-0 text-right text-xs text-muted tabular-nums">
          {step.reused ? "reused" : lasts && duration(times.took)}
        </span>
        <span className="order-first w-8 shrink-0 text-right text-xs text-muted tabular-nums">
          <span className="sr-only">Step </span>
          {number}
        </span>
      </Link>
      {onFold && beneath.length > 0 && (
        <button
          type="button"
          data-repeats
          aria-label={`Steps beneath step ${number}`}
          aria-expanded={!folded}
          onClick={onFold}
          style={{ left: GUTTER_PX + indent - 5 }}
          className="absolute top-0 grid h-7 w-6 place-items-center text-muted hover:text-ink"
        >
          <ChevronRight className={folded ? "" : "rotate-90"} />
        </button>
      )}
    </div>
  );
}
