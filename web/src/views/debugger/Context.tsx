import { useQuery } from "@tanstack/react-query";
import { Virtuoso } from "react-virtuoso";
import { type Api, api, data } from "@/api/client";
import { Code } from "@/kit/Code";
import { Fold } from "@/kit/Fold";
import { Loaded } from "@/kit/Loaded";
import { Section } from "@/kit/Pane";
import { plural } from "@/lib/format";
import { Images } from "@/transcript/Images";
import { Verbatim } from "./Happening";

const COMPONENTS = { Header: Preamble };

/** All that one model call was sent. */
export function Context({ step }: { step: Api["Step"] }) {
  const params = { path: { run_id: step.run_id, step_id: step.id } };
  const query = useQuery({
    queryKey: ["context", step.id],
    queryFn: () => data(api.GET("/api/runs/{run_id}/steps/{step_id}", { params })),
    staleTime: Infinity,
  });
  return <Loaded query={query}>{({ context }) => context && <Turns context={context} />}</Loaded>;
}

function Turns({ context }: { context: Api["ModelContext"] }) {
  return (
    <Virtuoso
      role="group"
      aria-label="Model context"
      className="flex-1"
      data={context.turns}
      context={context}
      components={COMPONENTS}
      increaseViewportBy={1000}
      itemContent={(_, turn) => <Turn turn={turn} />}
    />
  );
}

function Preamble({ context: { system, tools } }: { context: Api["ModelContext"] }) {
  return (
    <div className="space-y-2 p-3">
      <Verbatim title="System prompt" value={system} />
      <Fold summary={`${plural(tools.length, "tool")} offered`}>
        {tools.map(({ name, ...rest }) => (
          <Fold key={name} summary={<code className="text-xs">{name}</code>}>
            <Code value={rest} />
          </Fold>
        ))}
      </Fold>
    </div>
  );
}

function Turn({ turn }: { turn: Api["ContextTurn"] }) {
  return (
    <div className="px-3 pb-3">
      <Section title={turn.role}>
        {turn.reasoning && <Code value={`(reasoning) ${turn.reasoning}`} />}
        {turn.text && <Code value={turn.text} />}
        {turn.calls.map((call) => (
          <Code key={call.id} value={`${call.name}(${call.arguments})`} />
        ))}
        {turn.results.map((result) => (
          <Code key={result.call_id} value={result.text} />
        ))}
        <Images images={[...turn.images, ...turn.results.flatMap((result) => result.images)]} />
      </Section>
    </div>
  );
}
