import { Gavel } from "lucide-react";
import { useChange } from "@/api/changes";
import { type Api, api, data } from "@/api/client";
import { usePages } from "@/api/pages";
import { refresh } from "@/api/staleness";
import { Ago } from "@/kit/Ago";
import { Alert } from "@/kit/Alert";
import { Badge } from "@/kit/Badge";
import { Button } from "@/kit/Button";
import { Diff } from "@/kit/Code";
import { Fold } from "@/kit/Fold";
import { Group } from "@/kit/Group";
import { Link } from "@/kit/Link";
import { More } from "@/kit/More";
import { notify } from "@/state/notices";
import { VerdictView } from "./CaseView";

/** The changes that cases refused, as rows of a history. */
export function Refusals({ object }: { object?: string }) {
  const pages = usePages(
    ["definitions", "refusals", object],
    (cursor) => {
      // Few at first, to leave the commits in sight.
      const query = { po_name: object, cursor, count: cursor ? 50 : 5 };
      return data(api.GET("/api/refusals", { params: { query } }));
    },
    (page) => page.refusals,
  );
  if (!pages.data?.length) return <Alert>{pages.error?.message}</Alert>;
  return (
    <Group title="Changes that broke a case">
      {pages.data.map((refusal) => (
        <Fold
          key={refusal.id}
          summary={
            <>
              <Badge tone={refusal.state === "open" ? "bad" : "plain"}>Refused</Badge>
              <span className="flex-1 truncate">{refusal.summary}</span>
              <span className="max-w-1/4 truncate text-xs text-muted">{refusal.author}</span>
              <Ago time={refusal.date} />
            </>
          }
        >
          <Refused refusal={refusal} />
        </Fold>
      ))}
      <More of={pages} />
    </Group>
  );
}

function Refused({ refusal }: { refusal: Api["Refusal"] }) {
  const params = { path: { refusal_id: refusal.id } };
  const overrule = useChange(
    () => data(api.POST("/api/refusals/{refusal_id}/overrule", { params })),
    () => {
      notify("Applied. You can revert it like any other change.");
      refresh("definitions");
    },
  );
  return (
    <>
      {refusal.reason && <p className="text-muted">{refusal.reason}</p>}
      <VerdictView verdict={refusal.verdict} />
      <Diff text={refusal.diff} />
      <div className="flex items-center gap-3">
        {refusal.state === "open" ? (
          <Button
            icon={Gavel}
            look="danger"
            disabled={overrule.isPending || overrule.isSuccess}
            onClick={() => overrule.mutate()}
          >
            Overrule and apply
          </Button>
        ) : (
          <span className="text-muted">The file has changed since, so this no longer applies.</span>
        )}
        <Link to={{ view: "debugger", run: refusal.run_id }}>The run that tried it</Link>
      </div>
    </>
  );
}
