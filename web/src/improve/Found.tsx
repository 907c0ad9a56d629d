import { Check } from "lucide-react";
import type { Api } from "@/api/client";
import { VerdictView } from "@/cases/CaseView";
import { BeforeAndAfter, ScoreChart } from "@/cases/ScoreChart";
import { Alert } from "@/kit/Alert";
import { Badge, type Tone } from "@/kit/Badge";
import { Button } from "@/kit/Button";
import { Diff } from "@/kit/Code";
import { Loaded } from "@/kit/Loaded";
import { Section } from "@/kit/Pane";
import { Change, useCommit } from "@/views/history/Commits";
import { inFormWords } from "./limits";
import { useApply } from "./requests";

type Improvement = Api["Improvement"];
type File = Api["SearchState"]["file"];

const OUTCOMES: Record<Improvement["outcome"], [word: string, tone: Tone]> = {
  applied: ["Applied", "accent"],
  found: ["Found a better prompt", "accent"],
  no_gain: ["No gain", "plain"],
  too_few_rows: ["Too few rows to tell", "warn"],
  breaks_cases: ["Refused by its cases", "bad"],
  over_budget: ["Budget spent", "warn"],
};

export function OutcomeBadge({ of: { outcome }, file }: { of: Improvement; file: File }) {
  if (outcome === "applied" && file === "old") return <Badge>Reverted</Badge>;
  const [word, tone] = OUTCOMES[outcome];
  return <Badge tone={tone}>{word}</Badge>;
}

type Props = { object: string; id: string; found: Improvement; file: File; busy: boolean };

/** What a search has proved, its diff, and the way to apply or revert it. */
export function Found({ object, id, found, file, busy }: Props) {
  const { plan, summary, before, after, difference, comparison, verdict, commit, diff } = found;
  const apply = useApply(object);
  const isProved = found.outcome === "found" || found.outcome === "applied";
  const differs = !!(difference?.mended || difference?.broken);
  return (
    <>
      <p className="font-medium wrap-anywhere">{inFormWords(summary)}</p>
      {!!before?.total && (
        <Section title="On the held-out rows">
          {after && differs ? (
            <BeforeAndAfter before={before} after={after} />
          ) : (
            <ScoreChart title="Before" rows={[{ name: "The present prompt", score: before }]} />
          )}
        </Section>
      )}
      {comparison && (
        <Section title="The two models">
          <p className="wrap-anywhere">{comparison.summary}</p>
          <ScoreChart
            title="The two models"
            baseline={comparison.teacher_score}
            rows={[
              { name: plan.teacher, score: comparison.teacher_score, faint: true },
              { name: plan.model, score: comparison.score },
            ]}
          />
        </Section>
      )}
      {!!verdict?.blocking?.length && (
        <Section title="Its cases">
          <VerdictView verdict={verdict} />
        </Section>
      )}
      {diff && (
        <Section title={isProved ? "The change" : "The best candidate, which is not applied"}>
          {commit && file !== "old" ? (
            <Committed hash={commit} />
          ) : (
            <>
              {isProved && !file && (
                <Alert
                  warning
                >{`${object} has been edited since this search. Search again.`}</Alert>
              )}
              {isProved && file && (
                <div className="flex items-center gap-3">
                  <Button
                    icon={Check}
                    look="primary"
                    disabled={busy || apply.isPending}
                    onClick={() => apply.mutate(id)}
                  >
                    {commit ? "Apply again" : "Apply"}
                  </Button>
                  <span className="text-muted">
                    Its cases run first. Only the prompt changes, and you can revert it.
                  </span>
                </div>
              )}
              <Alert>{file && apply.error?.message}</Alert>
              <Diff text={diff} />
            </>
          )}
        </Section>
      )}
    </>
  );
}

function Committed({ hash }: { hash: string }) {
  return <Loaded query={useCommit(hash)}>{({ commit }) => <Change commit={commit} />}</Loaded>;
}
