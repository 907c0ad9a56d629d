import { X } from "lucide-react";
import { Refusals } from "@/cases/Refusals";
import { Beside } from "@/kit/Beside";
import { Button } from "@/kit/Button";
import { Group } from "@/kit/Group";
import { Link } from "@/kit/Link";
import { Loaded } from "@/kit/Loaded";
import { More } from "@/kit/More";
import { Pane, Scroll } from "@/kit/Pane";
import { shortId } from "@/lib/format";
import { useDebounced } from "@/lib/hooks";
import { go, useRoute } from "@/state/route";
import { Change, CommitLine, NoCommits, useCommit, useCommits } from "./Commits";
import { Deleted, Uncommitted } from "./Recovery";

export function EnvironmentHistory() {
  const typed = useRoute((route) => route.filter);
  const chosen = useRoute((route) => route.commit);
  const filter = useDebounced(typed?.trim() || undefined);
  const pages = useCommits({ q: filter });
  const search = (
    <input
      type="search"
      aria-label="Filter the history"
      placeholder="Words, author, file or hash"
      value={typed ?? ""}
      onChange={(event) => go({ filter: event.target.value }, { replace: true })}
      className="field max-w-56 py-1"
    />
  );
  return (
    <Beside id="history" size="55%">
      <Pane title="History" tools={search}>
        <Loaded query={pages}>
          {(commits) => (
            <Scroll className="@container p-1.5">
              {!filter && <Uncommitted />}
              <Deleted filter={filter} />
              {!filter && <Refusals />}
              {commits.length || filter ? (
                <Group title="Commits">
                  {commits.map((commit) => (
                    <Link
                      key={commit.hash}
                      to={{ commit: commit.hash }}
                      aria-current={!!chosen && commit.hash.startsWith(chosen)}
                      className="row"
                    >
                      <CommitLine commit={commit} />
                    </Link>
                  ))}
                  <More of={pages} />
                  {!commits.length && <p className="p-2 text-muted">None has these words.</p>}
                </Group>
              ) : (
                <NoCommits />
              )}
            </Scroll>
          )}
        </Loaded>
      </Pane>
      {!!chosen && <Opened key={chosen} hash={chosen} />}
    </Beside>
  );
}

/** It is fetched by itself, as it may be on a page of the list that has not been. */
function Opened({ hash }: { hash: string }) {
  const query = useCommit(hash);
  const close = (
    <Button icon={X} label="Close the commit" onClick={() => go({ commit: undefined })} />
  );
  return (
    <Pane title="Commit" tools={close}>
      <Loaded query={query}>
        {({ commit }) => (
          <Scroll className="space-y-2.5 p-3">
            <div className="space-y-0.5 wrap-anywhere">
              <h3 className="text-[0.95rem] font-semibold">{commit.summary}</h3>
              <p className="text-xs text-muted">
                <code>{shortId(commit.hash)}</code> · {commit.author} ·{" "}
                {new Date(commit.date).toLocaleString()}
              </p>
            </div>
            <Change commit={commit} />
          </Scroll>
        )}
      </Loaded>
    </Pane>
  );
}
