import { Play, Plus, Square } from "lucide-react";
import type { Api } from "@/api/client";
import { ScoreChart } from "@/cases/ScoreChart";
import { Ago } from "@/kit/Ago";
import { Alert } from "@/kit/Alert";
import { Badge } from "@/kit/Badge";
import { Button } from "@/kit/Button";
import { Meter } from "@/kit/Meter";
import { Scroll, Section } from "@/kit/Pane";
import { Status } from "@/kit/Status";
import { dollars, grouped, plural } from "@/lib/format";
import { Found, OutcomeBadge } from "./Found";
import { inFormWords } from "./limits";
import { PlanFacts } from "./PlanFacts";
import { useStart, useStop } from "./requests";

type Props = Api["SearchState"] & { object: string; search: Api["KeptSearch"]; onNew: () => void };

export function SearchView({ object, search, running, error, file, onNew }: Props) {
  const { progress, improvement, options } = search;
  const { plan, candidates = [], notes = [], usage } = improvement ?? progress;
  const { step, done = 0, total = 0 } = progress;
  const [start, stop] = [useStart(object), useStop(object)];
  const isCutShort = !running && !improvement;
  const spent = `${plural(usage?.calls ?? 0, "call")}, ${dollars(usage?.cost_usd)}`;
  return (
    <>
      <div className="flex flex-wrap items-center gap-2 p-3 pb-1.5">
        <p role="status" className="flex min-w-40 flex-1 basis-0 items-center gap-2">
          {running ? (
            <>
              <Status of="running" />
              {running === "applying" ? "Running its cases, to apply it" : step}
            </>
          ) : (
            <>
              {improvement ? (
                <OutcomeBadge of={improvement} file={file} />
              ) : (
                <Status of={error ? "failed" : "stopped"} />
              )}
              <Ago time={search.at} />
            </>
          )}
        </p>
        {isCutShort && (
          <Button
            icon={Play}
            look="primary"
            disabled={start.isPending}
            onClick={() => start.mutate(options)}
          >
            Go on
          </Button>
        )}
        {running ? (
          <Button icon={Square} look="danger" onClick={() => stop.mutate()}>
            Stop
          </Button>
        ) : (
          <Button icon={Plus} onClick={onNew}>
            New search
          </Button>
        )}
      </div>
      <Scroll className="space-y-4 p-3 pt-1.5">
        <Alert>{(running ? stop.error : isCutShort ? start.error : null)?.message ?? error}</Alert>
        {running === "searching" && (
          <div className="space-y-1 text-xs text-muted tabular-nums">
            <Meter label="Rows of this step" value={done} max={total} />
            <p className="flex justify-between gap-2">
              <span>{total > 0 && `${grouped(done)} of ${plural(total, "row")}`}</span>
              <span>Spent: {spent}</span>
            </p>
          </div>
        )}
        {isCutShort && (
          <p className="text-muted">
            Go on reuses what has been scored, and pays only for the rest.
          </p>
        )}
        {improvement && (
          <Found
            key={search.id}
            object={object}
            id={search.id}
            found={improvement}
            file={file}
            busy={!!running}
          />
        )}
        {candidates.length > 0 && (
          <Section title="Candidates, on the rows to choose by">
            <Candidates of={candidates} rows={plan.validation_rows} />
          </Section>
        )}
        {notes.map((note) => (
          <p key={note} className="text-muted wrap-anywhere">
            {inFormWords(note)}
          </p>
        ))}
        <Section title="Plan">
          <PlanFacts
            plan={plan}
            spent={
              running !== "searching" && !!usage?.calls && `${spent}, apart from reused results`
            }
          />
        </Section>
      </Scroll>
    </>
  );
}

function Candidates({ of: all, rows }: { of: Api["ScoredCandidate"][]; rows: number }) {
  const best = all.findLast((each) => each.leads);
  return (
    <ScoreChart
      title="Candidates"
      baseline={all.find((each) => each.kind === "original")?.score}
      rows={all.map((each) => ({
        name: (
          <>
            {each.name} {each === best && <Badge tone="accent">best</Badge>}
            {(each.score.total ?? 0) < rows && <Badge>given up</Badge>}
          </>
        ),
        score: each.score,
        faint: each !== best,
      }))}
    />
  );
}
