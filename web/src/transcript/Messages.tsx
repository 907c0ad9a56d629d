import { useQuery } from "@tanstack/react-query";
import { ArrowDown } from "lucide-react";
import { useMemo, useRef, useState } from "react";
import { Virtuoso } from "react-virtuoso";
import { threadChanges } from "@/changes/queries";
import { RunChanges } from "@/changes/RunChanges";
import { useAnswerTools } from "@/feedback/AnswerTools";
import { Button } from "@/kit/Button";
import { Loaded } from "@/kit/Loaded";
import { useServer } from "@/state/live";
import { go } from "@/state/route";
import { EntryView } from "./EntryView";
import { type Entry, entriesOf, lastRows, queuedBehind, retryable } from "./entries";
import { Tail } from "./Tail";
import { useThreadEvents } from "./useThreadEvents";

// Virtuoso wants row numbers above zero, however many older rows are loaded.
const ANCHOR_ROW = 100_000_000;
const NEAR_END_PX = 24;
const FILES_UNFOLDED = 10;
const COMPONENTS = { Footer: Tail };

export function Messages({ thread, at }: { thread: string; at?: number }) {
  const query = useThreadEvents(thread, at);
  const events = query.data?.events;
  const working = useServer((state) => state.runs.find((run) => run.thread_id === thread)?.run_id);
  const isAtEnd = !query.data?.newer;
  const { entries, ends, tail } = useMemo(() => {
    const all = entriesOf(events ?? []);
    // Messages that wait their turn stand below the reply that is being written.
    const waiting = new Set(working && isAtEnd ? queuedBehind(working, events ?? []) : []);
    const waits = (entry: Entry) => waiting.has(entry.recorded.run_id ?? "");
    return {
      entries: all.filter((entry) => !waits(entry)),
      ends: lastRows(all, events ?? []),
      tail: {
        thread: isAtEnd ? thread : "",
        queued: all.filter(waits),
        failed: isAtEnd ? retryable(all) : undefined,
      },
    };
  }, [events, working, isAtEnd, thread]);
  const { data: changed } = useQuery({
    queryKey: ["changes", "thread", thread],
    queryFn: () => threadChanges(thread),
    // Only a call can change a file.
    enabled: entries.some((entry) => entry.kind === "call"),
  });
  const toolsAfter = useAnswerTools(thread, entries, events);
  const scroller = useRef<HTMLElement | null>(null);
  const lastTop = useRef(0);
  const [following, setFollowing] = useState(!at);

  const toEnd = () => scroller.current?.scrollTo({ top: scroller.current.scrollHeight });

  // New text pulls the view along only until the person scrolls up, or unfolds something.
  function onScroll() {
    const { scrollTop = 0, scrollHeight = 0, clientHeight = 0 } = scroller.current ?? {};
    if (scrollHeight - scrollTop - clientHeight < NEAR_END_PX) setFollowing(!query.data?.newer);
    else if (scrollTop < lastTop.current) setFollowing(false);
    lastTop.current = scrollTop;
  }

  function changesAfter(entry: Entry) {
    const run = ends.get(entry.key);
    const found = run && changed?.find((each) => each.root_run_id === run);
    const isLast = isAtEnd && entry === entries.at(-1);
    return found && <RunChanges of={found} open={isLast && found.count <= FILES_UNFOLDED} />;
  }

  function jump() {
    go({ at: undefined });
    setFollowing(true);
    toEnd();
  }

  return (
    <div className="relative min-h-0 flex-1">
      <Loaded query={query}>
        {({ anchor }) => (
          <Virtuoso
            key={anchor}
            role="group"
            aria-label="Messages"
            data={entries}
            context={tail}
            components={COMPONENTS}
            computeItemKey={(_, entry) => entry.key}
            firstItemIndex={ANCHOR_ROW - entries.filter((e) => e.recorded.id < anchor).length}
            initialTopMostItemIndex={at ? 0 : { index: "LAST", align: "end" }}
            defaultItemHeight={80}
            increaseViewportBy={400}
            startReached={() => query.extend("older")}
            endReached={() => query.extend("newer")}
            scrollerRef={(element) => {
              scroller.current = element as HTMLElement | null;
            }}
            onScroll={onScroll}
            onClick={({ target }) =>
              (target as Element).closest("[aria-expanded]") && setFollowing(false)
            }
            totalListHeightChanged={() => requestAnimationFrame(following ? toEnd : onScroll)}
            itemContent={(_, entry) => (
              <div
                className={`flow-root px-3 py-0.5 ${entry.recorded.id === at ? "bg-warn-soft" : ""}`}
              >
                <EntryView entry={entry} />
                {toolsAfter(entry)}
                {changesAfter(entry)}
              </div>
            )}
          />
        )}
      </Loaded>
      {!following && (
        <Button icon={ArrowDown} onClick={jump} className="absolute right-4 bottom-2 shadow-card">
          Latest
        </Button>
      )}
    </div>
  );
}
