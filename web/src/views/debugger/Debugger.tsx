import { Bug, Square } from "lucide-react";
import { useChange } from "@/api/changes";
import type { Api } from "@/api/client";
import { useRuns, useTimeline } from "@/api/queries";
import { Pin } from "@/cases/Pin";
import { Button } from "@/kit/Button";
import { Empty } from "@/kit/Empty";
import { Loaded } from "@/kit/Loaded";
import { Pane, Scroll } from "@/kit/Pane";
import { Split } from "@/kit/Split";
import { Status } from "@/kit/Status";
import { amount, dollars, duration, plural } from "@/lib/format";
import { useRoute } from "@/state/route";
import { cancel } from "@/state/threads";
import { writeMessage } from "@/transcript/Composer";
import { RunLink } from "../RunLink";
import { SideBySide } from "./SideBySide";
import { StepPane } from "./StepPane";
import { Timeline } from "./Timeline";

export function Debugger() {
  const query = useRuns({ roots_only: true });
  const { run, thread, object } = useRoute();
  const runs = query.data ?? [];
  const likeliest =
    runs.find((each) => each.thread_id === thread) ??
    runs.find((each) => each.po_name === object) ??
    runs[0];
  const id = run ?? likeliest?.run_id;
  if (id) return <Tree id={id} runs={runs} />;
  return (
    <Loaded query={query}>
      {() => (
        <Empty icon={Bug} title="No runs yet" action={["Write a message", writeMessage]}>
          Every message starts a run. Here you step through it, and see just what the model saw.
        </Empty>
      )}
    </Loaded>
  );
}

function Tree({ id, runs }: { id: string; runs: Api["Run"][] }) {
  const query = useTimeline(id);
  const root = query.data?.root_run_id ?? id;
  return (
    <Split id="debugger" sizes={[220, undefined]}>
      <Pane title="Runs">
        <Scroll className="p-1.5">
          {runs.map((run) => (
            <RunLink key={run.run_id} run={run} current={run.run_id === root}>
              {run.po_name}
            </RunLink>
          ))}
        </Scroll>
      </Pane>
      <Loaded query={query}>{(timeline) => <Steps id={id} timeline={timeline} />}</Loaded>
    </Split>
  );
}

function Steps({ id, timeline }: { id: string; timeline: Api["Timeline"] }) {
  const chosen = Number(useRoute((route) => route.step));
  const stop = useChange(cancel);
  const own = timeline.steps.filter((each) => each.run_id === id);
  const original = useTimeline(timeline.settings.fork?.run_id).data;
  const holder = original?.steps.some((each) => each.id === chosen) ? original : timeline;
  const step =
    holder.steps.find((each) => each.id === chosen) ??
    own.find((each) => each.kind === "model" && !each.reused) ??
    own[0];
  const root = timeline.runs.find((run) => run.run_id === timeline.root_run_id) as Api["Run"];
  const { calls, total_tokens, cost_usd } = root.usage;
  const totals = [
    root.ended_at && duration(Date.parse(root.ended_at) - Date.parse(root.created_at)),
    plural(calls, "model call"),
    `${amount(total_tokens)} tokens`,
    dollars(cost_usd),
  ];
  const heading = (
    <>
      <Status of={root.status} />
      <h2 className="w-0 flex-1 truncate font-medium max-md:sr-only">{root.summary}</h2>
      <span className="truncate pr-1.5 text-xs text-muted tabular-nums">
        {totals.filter(Boolean).join(" · ")}
      </span>
    </>
  );
  const tools = root.ended_at ? (
    root.status === "completed" && <Pin run={root.run_id} />
  ) : (
    <Button icon={Square} label="Cancel the run" onClick={() => stop.mutate(root.run_id)} />
  );
  return (
    <Split vertical id="steps" sizes={["52%", undefined]}>
      <Pane title="Timeline" heading={heading} tools={tools}>
        {original ? (
          <SideBySide original={original} fork={timeline} run={id} chosen={step?.id} />
        ) : (
          <Timeline key={root.run_id} timeline={timeline} run={id} chosen={step?.id} />
        )}
      </Pane>
      {step && <StepPane step={step} timeline={holder} />}
    </Split>
  );
}
