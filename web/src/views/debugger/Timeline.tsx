import { ChevronsDownUp, ChevronsUpDown, Hand, X } from "lucide-react";
import { useEffect, useMemo, useRef, useState } from "react";
import { Virtuoso, type VirtuosoHandle } from "react-virtuoso";
import type { Api } from "@/api/client";
import { Button } from "@/kit/Button";
import { Hint } from "@/kit/Empty";
import { Filter } from "@/kit/Filter";
import { walk } from "@/kit/Pane";
import { plural } from "@/lib/format";
import { useNow } from "@/lib/hooks";
import { go } from "@/state/route";
import { asks, hasFailed, nextOf, openRequests, type Row, shownRows, treeRows } from "./rows";
import { StepRow } from "./StepRow";

const ROW_PX = 28;

type Props = {
  timeline: Api["Timeline"];
  run: string;
  chosen?: number;
  /** The number of the step to show first, if the chosen one is in another tree. */
  opensAt?: number;
};

export function Timeline({ timeline, run, chosen, opensAt }: Props) {
  const rows = useMemo(() => treeRows(timeline), [timeline]);
  const [folded, setFolded] = useState<number[]>([]);
  const [filter, setFilter] = useState("");
  const shown = useMemo(() => shownRows(rows, folded, filter), [rows, folded, filter]);
  const open = useMemo(() => openRequests(timeline), [timeline]);
  const list = useRef<VirtuosoHandle>(null);
  const [opening] = useState(() => {
    const place = rows.findIndex((row) => row.step.id === chosen);
    return Math.max(0, (place < 0 ? rows.findIndex((row) => row.number === opensAt) : place) - 3);
  });

  // A step that is chosen from elsewhere comes into view, once the rows that it needs are there.
  const [wanted, setWanted] = useState<number>();
  useEffect(() => setWanted(chosen), [chosen]);
  useEffect(() => {
    const row = rows.find((each) => each.step.id === wanted);
    if (!row) return;
    const index = shown.indexOf(row);
    if (index < 0) {
      setFilter("");
      return setFolded((ids) => ids.filter((id) => !row.callers.includes(id)));
    }
    requestAnimationFrame(() => list.current?.scrollIntoView({ index, align: "center" }));
    setWanted(undefined);
  }, [wanted, rows, shown]);

  function jump(among: Row[]) {
    const id = nextOf(among, rows, chosen)?.step.id;
    go({ view: "debugger", run, step: String(id) });
    setWanted(id);
  }
  const toggle = (id: number) =>
    setFolded(folded.includes(id) ? folded.filter((each) => each !== id) : [...folded, id]);

  const now = useNow(timeline.steps.some((step) => !step.ended_at) ? 500 : null);
  const endOf = (step: Api["Step"]) =>
    Math.max(Date.parse(step.ended_at ?? step.started_at), step.ended_at ? 0 : now);
  const start = Date.parse(timeline.steps[0]?.started_at ?? "");
  const span = timeline.steps.reduce((most, step) => Math.max(most, endOf(step) - start), 1);
  const isFiltered = filter.trim() !== "";
  const failed = rows.filter((row) => hasFailed(row.step));
  const asking = rows.filter((row) => asks(row.step, open));
  const foldable = rows.filter((row) => row.beneath.length).map((row) => row.step.id);
  return (
    <div className="@container flex min-h-0 flex-1 flex-col">
      <div className="flex h-9 shrink-0 items-center gap-1 border-b pr-1.5 pl-3 text-xs">
        <Filter label="Filter steps" value={filter} onChange={setFilter} />
        <span className="px-1.5 whitespace-nowrap text-muted tabular-nums">
          {isFiltered ? `${shown.length} of ${rows.length}` : plural(rows.length, "step")}
        </span>
        {asking.length > 0 && (
          <Button
            data-repeats
            icon={Hand}
            title="Go to the next step that needs you"
            className="text-warn"
            onClick={() => jump(asking)}
          >
            {asking.length} waiting
          </Button>
        )}
        {failed.length > 0 && (
          <Button
            data-repeats
            icon={X}
            look="danger"
            title="Go to the next error"
            onClick={() => jump(failed)}
          >
            {plural(failed.length, "error")}
          </Button>
        )}
        {foldable.length > 0 && (
          <Button
            data-repeats
            icon={folded.length ? ChevronsUpDown : ChevronsDownUp}
            label={folded.length ? "Unfold child runs" : "Fold child runs"}
            disabled={isFiltered}
            onClick={() => setFolded(folded.length ? [] : foldable)}
          />
        )}
      </div>
      <Virtuoso
        ref={list}
        role="group"
        aria-label="Steps"
        className="flex-1"
        data={shown}
        onKeyDown={walk}
        fixedItemHeight={ROW_PX}
        increaseViewportBy={100}
        initialTopMostItemIndex={opening}
        components={COMPONENTS}
        computeItemKey={(_, row) => row.step.id}
        itemContent={(_, row) => (
          <StepRow
            row={row}
            run={run}
            chosen={row.step.id === chosen}
            asking={asking.includes(row)}
            folded={!isFiltered && folded.includes(row.step.id)}
            onFold={isFiltered ? undefined : () => toggle(row.step.id)}
            times={{ start, span, took: endOf(row.step) - Date.parse(row.step.started_at) }}
          />
        )}
      />
    </div>
  );
}

const COMPONENTS = {
  EmptyPlaceholder: () => <Hint>No step has that. Try a name, “failed”, or a number as #12.</Hint>,
};
