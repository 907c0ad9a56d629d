import { FlaskConical } from "lucide-react";
import { useSubmit } from "@/api/changes";
import { api, data } from "@/api/client";
import { Alert } from "@/kit/Alert";
import { Button } from "@/kit/Button";
import { VerdictView } from "./CaseView";

/** Running the cases on a draft. A verdict holds only for the very text that it was given. */
export function useCheck(path: string, text: string | undefined) {
  const check = useSubmit((body: { path: string; text: string }) =>
    data(api.POST("/api/source/check", { body })),
  );
  const isCurrent = check.variables?.path === path && check.variables.text === text;
  const checked = isCurrent ? check.data : undefined;
  return {
    summary: checked?.summary,
    button: text !== undefined && path !== "manifest.yml" && (
      <Button
        icon={FlaskConical}
        title="Run the cases on this text, without saving it"
        disabled={check.isPending}
        onClick={() => check.mutate({ path, text })}
      >
        {check.isPending ? "Checking…" : "Check"}
      </Button>
    ),
    outcome: (
      <>
        <Alert>{isCurrent && check.error?.message}</Alert>
        {checked && (
          <div role="status" className="space-y-2 px-1">
            <p>{checked.summary || "No case concerns this change. Pin a run to make one."}</p>
            {checked.verdict && <VerdictView verdict={checked.verdict} />}
          </div>
        )}
      </>
    ),
  };
}
