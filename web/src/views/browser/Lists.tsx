import { Box, CornerDownRight, MessageSquare, Plus } from "lucide-react";
import { useState } from "react";
import { Virtuoso } from "react-virtuoso";
import { useRuns } from "@/api/queries";
import { Ago } from "@/kit/Ago";
import { Button } from "@/kit/Button";
import { Hint } from "@/kit/Empty";
import { Link } from "@/kit/Link";
import { More } from "@/kit/More";
import { Scroll, walk } from "@/kit/Pane";
import { Columns } from "@/kit/Split";
import { Status } from "@/kit/Status";
import { shortId } from "@/lib/format";
import { useServer } from "@/state/live";
import { show } from "@/state/overlays";
import { useRoute } from "@/state/route";
import { useThreadChoice } from "@/state/threads";
import { newThread } from "@/transcript/Transcript";
import { RunLink } from "../RunLink";

const ROW_PX = 31;
const FILTERED_FROM = 12;

/** Three panes that narrow from object to thread to run. */
export function Lists({ object }: { object: string }) {
  const { threads, pages, shown, loading } = useThreadChoice(object);
  const threadRows = (
    <Scroll className="p-1.5">
      {threads.map(({ id, title, parent_po, updated_at }) => (
        <Link key={id} to={{ object, thread: id }} aria-current={id === shown} className="row">
          {parent_po ? (
            <CornerDownRight className="text-muted" />
          ) : (
            <MessageSquare className="text-muted" />
          )}
          <span className="flex-1 truncate">
            {parent_po && <span className="text-muted">{parent_po}: </span>}
            {title || shortId(id)}
          </span>
          <Ago time={updated_at} />
        </Link>
      ))}
      <More of={pages} />
      {!loading && !threads.length && <Hint>A message to {object} opens its first thread.</Hint>}
    </Scroll>
  );
  return (
    <Columns
      id="lists"
      panes={{
        Objects: <Objects chosen={object} />,
        Threads: threadRows,
        Runs: shown ? <Runs thread={shown} /> : <Hint>Each message in a thread is one run.</Hint>,
      }}
      tools={{
        Objects: <Button icon={Plus} label="New object" onClick={() => show("new-object")} />,
        Threads: <Button icon={Plus} label="New thread" onClick={newThread} />,
      }}
    />
  );
}

function Objects({ chosen }: { chosen: string }) {
  const objects = useServer((state) => state.objects);
  const [filter, setFilter] = useState("");
  return (
    <>
      {(objects.length >= FILTERED_FROM || filter) && (
        <input
          type="search"
          aria-label="Filter objects"
          placeholder="Filter"
          onChange={(event) => setFilter(event.target.value.trim().toLowerCase())}
          className="border-b px-3.5 py-1.5"
        />
      )}
      <Virtuoso
        className="mt-1.5 flex-1"
        data={objects.filter(({ name }) => name.toLowerCase().includes(filter))}
        fixedItemHeight={ROW_PX}
        increaseViewportBy={2 * ROW_PX}
        onKeyDown={walk}
        itemContent={(_, { name, status }) => (
          <div className="px-1.5" style={{ height: ROW_PX }}>
            <Link to={{ object: name }} aria-current={name === chosen} className="row">
              <Box className="text-muted" />
              <span className="flex-1 truncate">{name}</span>
              {status !== "idle" && <Status brief of={status} />}
            </Link>
          </div>
        )}
      />
    </>
  );
}

function Runs({ thread }: { thread: string }) {
  const runs = useRuns({ thread_id: thread });
  const chosen = useRoute((route) => route.run);
  return (
    <Scroll className="p-1.5">
      {runs.data?.map((run) => (
        <RunLink
          key={run.run_id}
          run={run}
          to={{ tab: "timeline" }}
          current={run.run_id === chosen}
        />
      ))}
      <More of={runs} />
    </Scroll>
  );
}
