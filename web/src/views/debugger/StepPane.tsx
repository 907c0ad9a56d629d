import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type Api, api, data } from "@/api/client";
import { Code } from "@/kit/Code";
import { Hint } from "@/kit/Empty";
import { ObjectLink } from "@/kit/Link";
import { Loaded } from "@/kit/Loaded";
import { Pane, Scroll, Section } from "@/kit/Pane";
import { Tabs } from "@/kit/Tabs";
import { clock, dollars, duration, grouped } from "@/lib/format";
import { parseExactly } from "@/lib/json";
import { RequestForm } from "@/shell/RequestForm";
import { RunLink } from "../RunLink";
import { Context } from "./Context";
import { Fork } from "./Fork";
import { Happening } from "./Happening";
import { Marks } from "./Marks";
import { numberOf, openRequests, titleOf } from "./rows";
import { iconOf } from "./StepRow";

export function StepPane({ step, timeline }: { step: Api["Step"]; timeline: Api["Timeline"] }) {
  const params = { path: { run_id: step.run_id, step_id: step.id }, query: { context: false } };
  const query = useQuery({
    queryKey: ["step", step],
    queryFn: async (): Promise<Api["StepDetail"]> =>
      parseExactly(
        await data(api.GET("/api/runs/{run_id}/steps/{step_id}", { params, parseAs: "text" })),
      ),
    // It would copy a long integer into a plain object.
    structuralSharing: false,
    placeholderData: keepPreviousData,
  });
  const Icon = iconOf(step);
  const heading = (
    <>
      <span className="shrink-0 text-muted tabular-nums">Step {numberOf(step, timeline)}</span>
      <Icon className="text-accent" />
      <h2 className="truncate font-medium">{titleOf(step)}</h2>
      <span className="text-muted">in</span>
      <ObjectLink name={step.po_name} />
    </>
  );
  const tools = query.data?.step.id === step.id && (
    <Fork key={step.id} timeline={timeline} detail={query.data} />
  );
  return (
    <Pane title="Step" heading={heading} tools={tools}>
      <Loaded query={query}>
        {(detail) => (
          <Tabs
            tabs={{
              Outcome: <Outcome key={detail.step.id} detail={detail} timeline={timeline} />,
              ...(detail.events[0]?.event.kind === "model_started" && {
                "Model context": <Context key={detail.step.id} step={detail.step} />,
              }),
              Definition: (
                <Scroll className="p-3">
                  {detail.definition === null ? (
                    <Hint>
                      No model call of this run is on record, so neither is its definition.
                    </Hint>
                  ) : (
                    <Section title={`${step.po_name}, as it was at this step`}>
                      <Code value={detail.definition} />
                    </Section>
                  )}
                </Scroll>
              ),
              Events: (
                <Scroll className="p-3">
                  <Code value={detail.events.map(({ at, event }) => ({ at, ...event }))} />
                </Scroll>
              ),
            }}
          />
        )}
      </Loaded>
    </Pane>
  );
}

function Outcome({
  detail: { step, events, mark },
  timeline,
}: {
  detail: Api["StepDetail"];
  timeline: Api["Timeline"];
}) {
  const { tokens, started_at, ended_at } = step;
  const children = timeline.runs.filter((run) => step.child_run_ids.includes(run.run_id));
  const requests = openRequests(timeline).filter((each) => step.request_ids?.includes(each.id));
  const isOpen = (event: Api["Recorded"]["event"]) =>
    event.kind === "asked" && requests.some((each) => each.id === event.request_id);
  const figures = {
    Began: clock(started_at),
    Reused: step.reused && "from the original",
    Took:
      !step.reused &&
      ended_at &&
      ended_at !== started_at &&
      duration(Date.parse(ended_at) - Date.parse(started_at)),
    "Tokens in": tokens && grouped(tokens.input),
    Cached: tokens?.cache_read ? grouped(tokens.cache_read) : null,
    "Tokens out": tokens && grouped(tokens.output),
    Cost: tokens && dollars(tokens.cost_usd),
    Model: (step.kind === "model" || step.kind === "summary") && step.name,
  };
  return (
    <Scroll className="space-y-3 p-3">
      {requests.map((request) => (
        <RequestForm key={request.id} request={request} />
      ))}
      <dl className="flex flex-wrap gap-x-6 gap-y-2">
        {Object.entries(figures).map(
          ([name, value]) =>
            value && (
              <div key={name}>
                <dt className="text-xs text-muted">{name}</dt>
                <dd className="font-medium tabular-nums">{value}</dd>
              </div>
            ),
        )}
      </dl>
      <Marks mark={mark} />
      {events.map(({ id, event }) => !isOpen(event) && <Happening key={id} event={event} />)}
      {children.length > 0 && (
        <Section title="Child runs">
          {children.map((run) => (
            <RunLink key={run.run_id} run={run}>
              {run.po_name} · {dollars(run.usage.cost_usd)}
            </RunLink>
          ))}
        </Section>
      )}
    </Scroll>
  );
}
