import { CornerDownLeft, FoldVertical, MessageSquare, Send, Sparkles, Wrench } from "lucide-react";
import { useMemo } from "react";
import { Virtuoso } from "react-virtuoso";
import type { Api } from "@/api/client";
import { Link } from "@/kit/Link";
import { walk } from "@/kit/Pane";
import { Status } from "@/kit/Status";
import { duration } from "@/lib/format";
import { useNow } from "@/lib/hooks";

type Step = Api["Step"];

const ICONS = {
  message: MessageSquare,
  model: Sparkles,
  summary: FoldVertical,
  call: Wrench,
  ending: CornerDownLeft,
};
const BARS = {
  running: "bg-accent motion-safe:animate-pulse",
  waiting: "bg-warn",
  error: "bg-bad",
};
const INDENT_PX = 16;

export const iconOf = (step: Step) => (step.child_run_ids.length ? Send : ICONS[step.kind]);

export function titleOf({ kind, name, po_name }: Step) {
  const titles = {
    message: `${name} → ${po_name}`,
    model: "Model call",
    summary: "Summary",
    call: name,
    ending: `${po_name} ${name === "completed" ? "answers" : name}`,
  };
  return titles[kind];
}

/** Each run's steps in order, with a child run's beneath the call that began it. */
function inTreeOrder({ steps, root_run_id }: Api["Timeline"]) {
  const byRun = new Map<string, Step[]>();
  for (const step of steps) byRun.get(step.run_id)?.push(step) ?? byRun.set(step.run_id, [step]);
  const rows = (run: string, depth: number): { step: Step; depth: number }[] =>
    (byRun.get(run) ?? []).flatMap((step) => [
      { step, depth },
      ...step.child_run_ids.flatMap((child) => rows(child, depth + 1)),
    ]);
  return rows(root_run_id, 0);
}

type Props = { timeline: Api["Timeline"]; run: string; chosen?: number };

export function Timeline({ timeline, run, chosen }: Props) {
  const rows = useMemo(() => inTreeOrder(timeline), [timeline]);
  const now = useNow(timeline.steps.some((step) => !step.ended_at) ? 500 : null);
  const endOf = (step: Step) =>
    Math.max(Date.parse(step.ended_at ?? step.started_at), step.ended_at ? 0 : now);
  const start = Date.parse(timeline.steps[0]?.started_at ?? "");
  const span = timeline.steps.reduce((most, step) => Math.max(most, endOf(step) - start), 1);
  const share = (ms: number) => `${(ms / span) * 100}%`;
  return (
    <Virtuoso
      role="group"
      aria-label="Steps"
      className="@container flex-1"
      data={rows}
      onKeyDown={walk}
      increaseViewportBy={100}
      initialTopMostItemIndex={Math.max(0, rows.findIndex(({ step }) => step.id === chosen) - 5)}
      itemContent={(_, { step, depth }) => {
        const Icon = iconOf(step);
        const began = Date.parse(step.started_at);
        const lasts = step.kind !== "message" && step.kind !== "ending";
        const colour =
          step.status !== "ok"
            ? BARS[step.status]
            : step.kind === "model"
              ? "bg-accent"
              : "bg-edge";
        return (
          <Link
            to={{ view: "debugger", run, step: String(step.id) }}
            aria-current={step.id === chosen}
            className="row h-7 rounded-none px-3 py-0"
          >
            <span
              className="h-full shrink-0 guides"
              style={{ width: depth * INDENT_PX, marginRight: -8 }}
            />
            <Icon className={step.kind === "model" ? "text-accent" : "text-muted"} />
            <span className="max-w-1/2 shrink-0 truncate font-medium">{titleOf(step)}</span>
            <span className="w-0 flex-1 truncate text-xs text-muted">
              {step.effects.join(", ") || step.summary}
            </span>
            {step.status !== "ok" && <Status brief of={step.status} />}
            <span className="relative h-2 w-1/4 shrink-0 @max-md:hidden">
              <span
                className={`absolute h-full min-w-1 rounded-sm ${colour}`}
                style={{ left: share(began - start), width: share(endOf(step) - began) }}
              />
            </span>
            <span className="w-13 shrink-0 text-right text-xs text-muted tabular-nums">
              {step.reused ? "reused" : lasts && duration(endOf(step) - began)}
            </span>
          </Link>
        );
      }}
    />
  );
}
