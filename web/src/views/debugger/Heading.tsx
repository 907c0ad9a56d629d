import { useQuery } from "@tanstack/react-query";
import { GitFork, RotateCw, Square } from "lucide-react";
import type { ReactNode } from "react";
import { useChange } from "@/api/changes";
import { type Api, api, data } from "@/api/client";
import { useTimeline } from "@/api/queries";
import { Pin } from "@/cases/Pin";
import { Button } from "@/kit/Button";
import { Link } from "@/kit/Link";
import { Status } from "@/kit/Status";
import { amount, dollars, duration, plural, shortId } from "@/lib/format";
import { cancel, runRoute } from "@/state/threads";
import { Retry } from "@/transcript/Retry";

type Run = Api["Run"];

export function Totals({ root }: { root: Run }) {
  const { calls, total_tokens, cost_usd } = root.usage;
  const totals = [
    root.ended_at && duration(Date.parse(root.ended_at) - Date.parse(root.created_at)),
    plural(calls, "model call"),
    `${amount(total_tokens)} tokens`,
    dollars(cost_usd),
  ];
  return (
    <span className="text-xs text-muted tabular-nums">{totals.filter(Boolean).join(" · ")}</span>
  );
}

/** What can be done with a tree. Only a thread's last run, which has no `next`, can be retried. */
export function Actions({ root, next }: { root: Run; next?: Run }) {
  const stop = useChange(cancel);
  if (!root.ended_at)
    return <Button icon={Square} label="Cancel the run" onClick={() => stop.mutate(root.run_id)} />;
  if (root.status === "completed") return <Pin run={root.run_id} />;
  return !next && <Retry run={root.run_id} />;
}

/** The trees that went on from this one, and the run that this one went on from. */
export function Relatives({ timeline, next }: { timeline: Api["Timeline"]; next?: Run }) {
  const run_id = timeline.root_run_id;
  const { data: forks = [] } = useQuery({
    queryKey: ["runs", "forks", run_id],
    queryFn: async () =>
      (await data(api.GET("/api/runs/{run_id}/forks", { params: { path: { run_id } } }))).forks,
  });
  const earlier = timeline.steps[0]?.retry_of;
  const isRetried = useTimeline(next?.run_id).data?.steps[0]?.retry_of === run_id;
  if (!forks.length && !earlier && !isRetried) return null;
  return (
    <nav
      aria-label="Forks and retries"
      className="flex shrink-0 gap-1.5 overflow-x-auto border-b px-3 py-1.5"
    >
      {earlier && (
        <Link to={{ run: earlier }} className={CHIP}>
          <RotateCw className="text-muted" /> Retry of {shortId(earlier)}
        </Link>
      )}
      {next && isRetried && (
        <Relative run={next}>
          <RotateCw className="text-muted" /> Retried
        </Relative>
      )}
      {forks.map(({ step, run }) => (
        <Relative key={run.run_id} run={run}>
          <GitFork className="text-muted" /> Fork from step {step}
        </Relative>
      ))}
    </nav>
  );
}

const CHIP =
  "flex h-6 shrink-0 items-center gap-1.5 rounded-full border px-2.5 text-xs font-medium hover:bg-raised";

function Relative({ run, children }: { run: Run; children: ReactNode }) {
  return (
    <Link to={runRoute(run)} title={run.response ?? run.error?.message} className={CHIP}>
      {children}
      <Status brief of={run.status} />
    </Link>
  );
}
