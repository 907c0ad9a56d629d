import { Check, CircleHelp, X } from "lucide-react";
import type { Api } from "@/api/client";
import { Alert } from "@/kit/Alert";
import { Badge } from "@/kit/Badge";
import { Fold } from "@/kit/Fold";
import { Facts } from "@/kit/Pane";
import { BeforeAndAfter } from "./ScoreChart";

const OUTCOMES = {
  passed: ["passed", Check, "accent"],
  failed: ["failed", X, "bad"],
  error: ["could not run", CircleHelp, "warn"],
} as const;

export function Outcome({ of }: { of: Api["CaseResult"]["status"] }) {
  const [word, Icon, tone] = OUTCOMES[of];
  return (
    <Badge tone={tone}>
      <Icon />
      {word}
    </Badge>
  );
}

/** Why a try did not pass, and what happened in it. */
export function Evidence({ result }: { result: Api["CaseResult"] }) {
  const { status, reasons = [], message, calls = [], response } = result;
  return (
    <div className="space-y-1.5 whitespace-pre-wrap">
      <Alert warning={status === "error"}>{reasons.join("\n")}</Alert>
      {status !== "error" && (
        <Facts
          of={{
            Message: message,
            Calls: calls.length ? <code className="text-xs">{calls.join("\n")}</code> : "none",
            Answer: response,
          }}
        />
      )}
    </div>
  );
}

/** Its scores, the cases that refuse the change, and those that fail without refusing it. */
export function VerdictView({ verdict }: { verdict: Api["Verdict"] }) {
  const { before, after, blocking = [], failing = [] } = verdict;
  return (
    <>
      {before && after && <BeforeAndAfter before={before} after={after} />}
      {blocking.map((result, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: cases may share a name
        <div key={index} className="space-y-1.5">
          <p className="flex items-center gap-2">
            <Outcome of={result.status} />
            <span className="truncate font-medium">{`${result.subject}: ${result.name}`}</span>
          </p>
          <Evidence result={result} />
        </div>
      ))}
      <Failures of={failing} />
    </>
  );
}

/** Tries that did not pass, each folded to a line. */
export function Failures({ of: results }: { of: Api["CaseResult"][] }) {
  return (
    <div className="empty:hidden">
      {results.map((result, index) => (
        <Fold
          // biome-ignore lint/suspicious/noArrayIndexKey: cases may share a name
          key={index}
          summary={
            <>
              <Outcome of={result.status} />
              <span className="w-0 flex-1 truncate">{result.name}</span>
            </>
          }
        >
          <Evidence result={result} />
        </Fold>
      ))}
    </div>
  );
}
