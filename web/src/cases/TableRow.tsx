import { Pencil, Play, Table2 } from "lucide-react";
import type { Api } from "@/api/client";
import { Ago } from "@/kit/Ago";
import { Alert } from "@/kit/Alert";
import { Badge } from "@/kit/Badge";
import { Button } from "@/kit/Button";
import { Fold } from "@/kit/Fold";
import { Section } from "@/kit/Pane";
import { Status } from "@/kit/Status";
import { dollars, grouped, plural } from "@/lib/format";
import { Failures } from "./CaseView";
import { ScoreChart, scoreText } from "./ScoreChart";

type Props = {
  table: Api["ListedTable"];
  list: Api["CaseList"];
  onRun: () => void;
  onEdit: () => void;
};

/** All the rows of a table as one entry. */
export function TableRow({ table, list, onRun, onEdit }: Props) {
  const { path, case_file, columns, rows, running, done, result } = table;
  const name = path.split("/").at(-1);
  const [input, ...expected] = columns;
  const summary = (
    <>
      {running ? (
        <Status of="running" />
      ) : (
        <Badge>
          <Table2 />
          {result?.report.score.total ? scoreText(result.report.score) : "not run"}
        </Badge>
      )}
      <span className="flex min-w-0 flex-1 flex-wrap items-center justify-between gap-x-2">
        <span className="truncate">
          <span className="font-medium">{name}</span>{" "}
          <span className="text-muted tabular-nums">
            {running && `${grouped(done)} of `}
            {plural(rows, "row")}
          </span>
        </span>
        {result && !running && (
          <span className="flex items-center gap-2">
            {result.object_version !== list.object_version ? (
              <Badge tone="warn">Older version</Badge>
            ) : (
              result.rows !== table.version && <Badge tone="warn">Rows changed since</Badge>
            )}
            <Ago time={result.at} />
          </span>
        )}
      </span>
    </>
  );
  return (
    <div className="grid grid-cols-[1fr_auto] items-start">
      <Fold summary={summary}>
        {result && <Report of={result.report} />}
        <div className="flex items-center gap-2">
          <Button icon={Pencil} title={case_file} onClick={onEdit}>
            Edit its case file
          </Button>
          <span className="w-0 flex-1 text-xs text-muted wrap-anywhere">
            <code>{path}</code>: from {input}, it should give {expected.join(", ")}
          </span>
        </div>
      </Fold>
      <Button icon={Play} label={`Run ${name}`} disabled={list.running} onClick={onRun} />
    </div>
  );
}

function Report({ of: report }: { of: Api["ScoreReport"] }) {
  const { score, errors, labels, confusions, failures, change } = report;
  const hasFields = new Set(labels.map((each) => each.field)).size > 1;
  const named = (field: string | null, label: string) => (hasFields ? `${field}: ${label}` : label);
  const missed = (score.total ?? 0) - (score.passed ?? 0) + errors;
  return (
    <>
      <Alert warning>
        {errors > 0 && `${plural(errors, "row")} could not run, and the score leaves them out.`}
      </Alert>
      {!!score.total && (
        <ScoreChart
          title="Scores by label"
          baseline={score}
          rows={[
            { name: <span className="font-medium">All rows</span>, score },
            ...labels.map((each) => ({
              name: named(each.field, each.label),
              score: each.score,
              faint: true,
            })),
          ]}
        />
      )}
      {change && <p>Since the run before: {change.summary}</p>}
      {confusions.length > 0 && (
        <Section title="Commonest confusions">
          <ul className="wrap-anywhere">
            {confusions.map(({ field, expected, given, count }) => (
              <li key={`${field} ${expected} ${given}`}>
                {named(field, expected)} <span className="text-muted">answered as</span>{" "}
                {given ?? "nothing"} <span className="text-muted">in {plural(count, "row")}</span>
              </li>
            ))}
          </ul>
        </Section>
      )}
      {failures.length > 0 && (
        <Section
          title={missed > failures.length ? `The first ${failures.length} failures` : "Failures"}
        >
          <Failures of={failures} />
        </Section>
      )}
      <p className="text-xs text-muted wrap-anywhere">
        {[report.model, plural(report.model_calls, "call"), dollars(report.cost_usd)].join(" · ")}
      </p>
    </>
  );
}
