import { ArrowDown } from "lucide-react";
import { useMemo, useRef, useState } from "react";
import { Virtuoso } from "react-virtuoso";
import { Button } from "@/kit/Button";
import { Loaded } from "@/kit/Loaded";
import { Status } from "@/kit/Status";
import { RequestForm } from "@/shell/RequestForm";
import { useServer } from "@/state/live";
import { go } from "@/state/route";
import { EntryView } from "./EntryView";
import { entriesOf } from "./entries";
import { Streaming } from "./Streaming";
import { useThreadEvents } from "./useThreadEvents";

// Virtuoso wants row numbers above zero, however many older rows are loaded.
const ANCHOR_ROW = 100_000_000;
const NEAR_END_PX = 24;
const COMPONENTS = { Footer: Tail };

export function Messages({ thread, at }: { thread: string; at?: number }) {
  const query = useThreadEvents(thread, at);
  const events = query.data?.events;
  const entries = useMemo(() => entriesOf(events ?? []), [events]);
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

  function jump() {
    go({ at: undefined });
    setFollowing(true);
    toEnd();
  }

  return (
    <div className="relative min-h-0 flex-1">
      <Loaded query={query}>
        {({ anchor, newer }) => (
          <Virtuoso
            key={anchor}
            role="group"
            aria-label="Messages"
            data={entries}
            context={newer ? "" : thread}
            components={COMPONENTS}
            computeItemKey={(_, entry) => entry.key}
            firstItemIndex={ANCHOR_ROW - entries.filter((e) => e.recorded.id < anchor).length}
            initialTopMostItemIndex={at ? 0 : { index: "LAST", align: "end" }}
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

/** What is going on now at the end of the thread that is the context. */
function Tail({ context: thread }: { context: string }) {
  const run = useServer((state) => state.runs.find((each) => each.thread_id === thread));
  return (
    <div className="space-y-2 px-3 pt-0.5 pb-3">
      {run && <Streaming run={run.run_id} />}
      {run?.requests.map((request) => (
        <RequestForm key={request.id} request={request} />
      ))}
      {run && !run.requests.length && <Status of={run.status} />}
    </div>
  );
}
