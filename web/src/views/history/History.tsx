import { Refusals } from "@/cases/Refusals";
import { Fold } from "@/kit/Fold";
import { Loaded } from "@/kit/Loaded";
import { More } from "@/kit/More";
import { Scroll } from "@/kit/Pane";
import { Change, CommitLine, NoCommits, useCommits } from "./Commits";

/** The changes to an object and by it. With no object, all. */
export function History({ object }: { object?: string }) {
  const pages = useCommits({ po_name: object });
  return (
    <Loaded query={pages}>
      {(commits) => (
        <Scroll className="@container p-1.5">
          <Refusals object={object} />
          {commits.map((commit) => (
            <Fold key={commit.hash} summary={<CommitLine commit={commit} />}>
              <Change commit={commit} />
            </Fold>
          ))}
          <More of={pages} />
          {!commits.length && <NoCommits />}
        </Scroll>
      )}
    </Loaded>
  );
}
