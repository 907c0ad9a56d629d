import { ChartGantt, Radio } from "lucide-react";
import { useState } from "react";
import { Virtuoso } from "react-virtuoso";
import { api, data } from "@/api/client";
import { usePages } from "@/api/pages";
import { useRuns, useTimeline } from "@/api/queries";
import { Badge } from "@/kit/Badge";
import { Empty } from "@/kit/Empty";
import { Link } from "@/kit/Link";
import { Loaded } from "@/kit/Loaded";
import { More } from "@/kit/More";
import { walk } from "@/kit/Pane";
import { clock } from "@/lib/format";
import { mergeById } from "@/lib/merge";
import { useActivity } from "@/state/live";
import { useRoute, useWorkspace } from "@/state/route";
import { useThreadChoice } from "@/state/threads";
import { writeMessage } from "@/transcript/Composer";
import { Timeline } from "../debugger/Timeline";

const TONES = {
  failure: "bad",
  error: "bad",
  retry: "warn",
  notice: "warn",
  question: "warn",
  message: "accent",
} as const;

/** The message bus, newest first. */
export function Activity({ object }: { object: string }) {
  const [everyone, setEveryone] = useState(false);
  const query = { count: 200, workspace_session_id: useWorkspace() };
  const earlier = usePages(
    ["bus", query],
    (cursor) => data(api.GET("/api/events", { params: { query: { ...query, cursor } } })),
    (page) => page.events,
  );
  const events = mergeById(useActivity().events, earlier.data ?? [])
    .filter((each) => everyone || each.from === object || each.to === object)
    .reverse();
  return (
    <>
      <label className="flex items-center gap-2 px-3.5 py-2 text-muted">
        <input
          type="checkbox"
          onChange={(event) => setEveryone(event.target.checked)}
          className="accent-accent"
        />
        Of every object
      </label>
      {events.length ? (
        <Virtuoso
          className="flex-1"
          data={events}
          onKeyDown={walk}
          itemContent={(_, { run_id, timestamp, kind, from, to, summary }) => (
            <Link
              to={{ view: "debugger", run: run_id ?? undefined }}
              className="row rounded-none px-3.5 py-1"
            >
              <time className="text-xs text-muted tabular-nums max-md:hidden">
                {clock(timestamp)}
              </time>
              <span className="flex w-18 shrink-0">
                <Badge tone={TONES[kind as keyof typeof TONES]}>{kind}</Badge>
              </span>
              <span className="truncate font-medium">
                {from} → {to}
              </span>
              <span className="w-0 flex-1 truncate text-muted">{summary}</span>
            </Link>
          )}
        />
      ) : (
        <Empty icon={Radio} title="All quiet" action={["Write a message", writeMessage]}>
          Messages, calls and results appear here as they happen.
        </Empty>
      )}
      <More of={earlier} />
    </>
  );
}

/** Of the chosen run, or else the latest of the chosen thread. */
export function ThreadTimeline({ object }: { object: string }) {
  const latest = useRuns({ po_name: object, thread_id: useThreadChoice(object).shown });
  const run = useRoute((route) => route.run) ?? latest.data?.[0]?.run_id;
  if (run) return <RunTimeline key={run} run={run} />;
  return (
    <Loaded query={latest}>
      {() => (
        <Empty icon={ChartGantt} title="No runs yet" action={["Write a message", writeMessage]}>
          The steps of a run are laid out here, and each one opens in the Debugger.
        </Empty>
      )}
    </Loaded>
  );
}

function RunTimeline({ run }: { run: string }) {
  return (
    <Loaded query={useTimeline(run)}>
      {(timeline) => <Timeline timeline={timeline} run={run} />}
    </Loaded>
  );
}
