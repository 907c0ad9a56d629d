import { ChartNoAxesGantt } from "lucide-react";
import { type Api, api, data } from "@/api/client";
import { usePages } from "@/api/pages";
import { Badge } from "@/kit/Badge";
import { Empty } from "@/kit/Empty";
import { Fold } from "@/kit/Fold";
import { Loaded } from "@/kit/Loaded";
import { More } from "@/kit/More";
import { Scroll } from "@/kit/Pane";
import { clock } from "@/lib/format";
import { go } from "@/state/route";
import { Change, CommitLine } from "@/views/history/Commits";
import { paramsOf } from "./requests";
import { ScoreChart } from "./ScoreChart";

type Kept = Api["KeptScore"];

/** The commits to an object's file, each with the scores of the text that it left. */
export function CommitScores({ object }: { object: string }) {
  const pages = usePages(
    ["definitions", "scores", object],
    (cursor) => {
      const params = { ...paramsOf(object), query: { cursor } };
      return data(api.GET("/api/prompt_objects/{po_name}/scores", { params }));
    },
    (page) => page.versions,
  );
  const list = (versions: Api["ScoredVersion"][]) => {
    const all = versions.flatMap((version) => version.scores);
    if (!all.length && !pages.hasNextPage)
      return (
        <Empty
          icon={ChartNoAxesGantt}
          title="No scores yet"
          action={["Go to the cases", () => go({ part: "list" })]}
        >
          Each run of all its cases, and each search, leaves a score on the commit that it measured.
        </Empty>
      );
    const nameOf = namer(all.toReversed());
    return (
      <Scroll className="@container p-1.5">
        <p className="px-2 pb-1 text-xs text-muted">
          Scores from 0% to 100%, with 95% intervals. Compare only those on the same rows and model.
        </p>
        {versions.map(({ commit, scores }) => (
          <div key={commit?.hash ?? ""} className="border-t py-1">
            {commit ? (
              <Fold summary={<CommitLine commit={commit} />}>
                <Change commit={commit} />
              </Fold>
            ) : (
              <p className="flex gap-2 py-1 pl-7.5">
                The file as it is now <Badge>not committed</Badge>
              </p>
            )}
            <div className="pr-2 pl-7.5 text-xs">
              {scores.length ? (
                <ScoreChart
                  bare
                  title={`Scores of ${commit?.summary ?? "the file"}`}
                  rows={scores.map((kept) => ({
                    name: <span title={`Measured ${clock(kept.at)}`}>{nameOf(kept)}</span>,
                    score: kept.score,
                  }))}
                />
              ) : (
                <p className="text-muted">Not scored</p>
              )}
            </div>
          </div>
        ))}
        <More of={pages} />
      </Scroll>
    );
  };
  return <Loaded query={pages}>{list}</Loaded>;
}

/** A table keeps its name when its rows change, so sets of rows with one name are numbered. */
function namer(oldestFirst: Kept[]) {
  const sets = new Map<string, Set<string>>();
  for (const { label, rows } of oldestFirst)
    sets.set(label, (sets.get(label) ?? new Set<string>()).add(rows));
  return ({ label, rows, model }: Kept) => {
    const same = [...(sets.get(label) ?? [])];
    return `${label}${same.length > 1 ? ` (set ${same.indexOf(rows) + 1})` : ""} on ${model}`;
  };
}
