import { Check, CircleHelp, X } from "lucide-react";
import type { Api } from "@/api/client";
import { Alert } from "@/kit/Alert";
import { Badge } from "@/kit/Badge";
import { Facts } from "@/kit/Pane";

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

export function Blocking({ verdict }: { verdict: Api["Verdict"] }) {
  return verdict.blocking?.map((result, index) => (
    // biome-ignore lint/suspicious/noArrayIndexKey: cases may share a name
    <div key={index} className="space-y-1.5">
      <p className="flex items-center gap-2">
        <Outcome of={result.status} />
        <span className="truncate font-medium">{`${result.subject}: ${result.name}`}</span>
      </p>
      <Evidence result={result} />
    </div>
  ));
}
