import { useQuery } from "@tanstack/react-query";
import { GitCommitHorizontal, Undo2 } from "lucide-react";
import { useSubmit } from "@/api/changes";
import { type Api, api, data } from "@/api/client";
import { usePages } from "@/api/pages";
import { refresh } from "@/api/staleness";
import { Ago } from "@/kit/Ago";
import { Alert } from "@/kit/Alert";
import { Badge } from "@/kit/Badge";
import { Button } from "@/kit/Button";
import { Diff } from "@/kit/Code";
import { Empty } from "@/kit/Empty";
import { Link } from "@/kit/Link";
import { Loaded } from "@/kit/Loaded";
import { shortId } from "@/lib/format";
import { notify } from "@/state/notices";

export function useCommits(filter: { po_name?: string; q?: string }) {
  const query = { ...filter, count: 100 };
  return usePages(
    ["definitions", "history", query],
    (cursor) => data(api.GET("/api/history", { params: { query: { ...query, cursor } } })),
    (page) => page.commits,
  );
}

export const useCommit = (commit: string) =>
  useQuery({
    queryKey: ["commit", commit],
    queryFn: () => data(api.GET("/api/history/{commit}", { params: { path: { commit } } })),
  });

export function NoCommits() {
  return (
    <Empty icon={GitCommitHorizontal} title="No changes yet">
      Every change made here, yours or an object's, is a commit that you can read and revert.
    </Empty>
  );
}

/** The start of a verdict, such as "45 of 47 cases passed, up from 16". */
function Check({ text }: { text: string }) {
  const [passed, change] = (text.split(/[:;]| \(/)[0] ?? "").split(", ");
  const isGood = /^([\d,]+) of \1 /.test(text) || /^[^;]*, up from(?![^;]*chance)/.test(text);
  return (
    <Badge tone={isGood ? "accent" : "warn"}>
      <span className="contents">
        {passed}
        <span className="-ml-1 @max-2xl:hidden">{change && `, ${change}`}</span>
      </span>
    </Badge>
  );
}

/** The content of a commit's row. What it leaves out depends on the width of its `@container`. */
export function CommitLine({ commit }: { commit: Api["Commit"] }) {
  return (
    <>
      <code className="text-xs text-muted @max-lg:hidden">{shortId(commit.hash)}</code>
      <span className="flex-1 truncate">{commit.summary}</span>
      {commit.check && <Check text={commit.check} />}
      <span className="max-w-1/4 truncate text-xs text-muted">{commit.author}</span>
      <Ago time={commit.date} />
    </>
  );
}

/** Why a commit was made, what it changed, and the way to undo it. */
export function Change({ commit: { hash, reason, check, run_id } }: { commit: Api["Commit"] }) {
  const query = useCommit(hash);
  const revert = useSubmit(
    () => data(api.POST("/api/history/{commit}/revert", { params: { path: { commit: hash } } })),
    {
      onSuccess: () => {
        notify("Reverted, in a new commit.");
        refresh("definitions");
      },
    },
  );
  const added = [...(query.data?.diff.matchAll(/^--- \/dev\/null\n\+\+\+ b\/(.*)/gm) ?? [])];
  return (
    <>
      {reason && <p className="text-muted wrap-anywhere">{reason}</p>}
      {check && <p className="text-muted wrap-anywhere">Check: {check}</p>}
      <Loaded query={query}>
        {({ diff }) => (
          <>
            <div className="flex flex-wrap items-center gap-x-3 gap-y-1">
              <Button
                icon={Undo2}
                disabled={revert.isPending || revert.isSuccess}
                onClick={() => revert.mutate()}
              >
                {revert.isSuccess ? "Reverted" : "Revert"}
              </Button>
              {added.length > 0 && !revert.isSuccess && (
                <span className="min-w-0 text-warn wrap-anywhere">
                  That deletes {added.length > 1 ? `${added.length} files` : added[0]?.[1]}.
                </span>
              )}
              {run_id && <Link to={{ view: "debugger", run: run_id }}>The run that made it</Link>}
            </div>
            <Alert>{revert.error?.message}</Alert>
            <Diff text={diff} />
          </>
        )}
      </Loaded>
    </>
  );
}
