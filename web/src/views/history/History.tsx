import { useQuery } from "@tanstack/react-query";
import { GitCommitHorizontal, Undo2 } from "lucide-react";
import { useChange } from "@/api/changes";
import { type Api, api, data } from "@/api/client";
import { refresh } from "@/api/staleness";
import { Refusals } from "@/cases/Refusals";
import { Ago } from "@/kit/Ago";
import { Badge } from "@/kit/Badge";
import { Button } from "@/kit/Button";
import { Diff } from "@/kit/Code";
import { Empty } from "@/kit/Empty";
import { Fold } from "@/kit/Fold";
import { Link } from "@/kit/Link";
import { Loaded } from "@/kit/Loaded";
import { Scroll } from "@/kit/Pane";
import { shortId } from "@/lib/format";
import { notify } from "@/state/notices";

const toneOf = (check: string) => (/^(\d+) of \1 /.test(check) ? "accent" : "warn");

/** Of one object, or of the whole environment. */
export function History({ object }: { object?: string }) {
  const params = { query: { po_name: object } };
  const query = useQuery({
    queryKey: ["definitions", "history", object],
    queryFn: async () => (await data(api.GET("/api/history", { params }))).commits,
  });
  return (
    <Loaded query={query}>
      {(commits) => (
        <Scroll className="p-1.5">
          <Refusals object={object} />
          {commits.map((commit) => (
            <Fold
              key={commit.hash}
              summary={
                <>
                  <code className="text-xs text-muted max-md:hidden">{shortId(commit.hash)}</code>
                  <span className="flex-1 truncate">{commit.summary}</span>
                  {commit.check && (
                    <Badge tone={toneOf(commit.check)}>{commit.check.split(/[:;]/)[0]}</Badge>
                  )}
                  <span className="truncate text-xs text-muted">{commit.author}</span>
                  <Ago time={commit.date} />
                </>
              }
            >
              <Change commit={commit} />
            </Fold>
          ))}
          {!commits.length && (
            <Empty icon={GitCommitHorizontal} title="No changes yet">
              Every change, yours or an object's, is a commit that you can read and revert.
            </Empty>
          )}
        </Scroll>
      )}
    </Loaded>
  );
}

function Change({ commit: { hash, reason, check, run_id } }: { commit: Api["Commit"] }) {
  const params = { path: { commit: hash } };
  const query = useQuery({
    queryKey: ["diff", hash],
    queryFn: () => data(api.GET("/api/history/{commit}", { params })),
  });
  const revert = useChange(
    () => data(api.POST("/api/history/{commit}/revert", { params })),
    () => {
      notify("Reverted, in a new commit.");
      refresh("definitions");
    },
  );
  return (
    <>
      {reason && <p className="text-muted">{reason}</p>}
      {check && <p className="text-muted">Check: {check}</p>}
      <Loaded query={query}>{({ diff }) => <Diff text={diff} />}</Loaded>
      <div className="flex items-center gap-3">
        <Button icon={Undo2} disabled={revert.isPending} onClick={() => revert.mutate()}>
          Revert
        </Button>
        {run_id && <Link to={{ view: "debugger", run: run_id }}>The run that made it</Link>}
      </div>
    </>
  );
}
