import type { Api } from "@/api/client";
import { Alert } from "@/kit/Alert";
import { Badge } from "@/kit/Badge";
import { Facts } from "@/kit/Pane";

const TONES = { passed: "accent", failed: "bad", error: "warn" } as const;

/** One try of a case, with what happened in it unless it passed. */
export function CaseView({ result }: { result: Api["CaseResult"] }) {
  const { status, subject, name, reasons = [], message, calls = [], response } = result;
  return (
    <div className="space-y-1.5">
      <p className="flex items-center gap-2">
        <Badge tone={TONES[status]}>{status === "error" ? "could not run" : status}</Badge>
        <span className="truncate font-medium">{`${subject}: ${name}`}</span>
      </p>
      <Alert warning={status === "error"}>{reasons.join("\n")}</Alert>
      {status === "failed" && (
        <Facts of={{ Message: message, Calls: calls.join("; ") || "none", Answer: response }} />
      )}
    </div>
  );
}

export function Blocking({ verdict }: { verdict: Api["Verdict"] }) {
  // biome-ignore lint/suspicious/noArrayIndexKey: cases may share a name
  return verdict.blocking?.map((result, index) => <CaseView key={index} result={result} />);
}
