import { ChevronsDown } from "lucide-react";
import { useState } from "react";
import { api, data } from "@/api/client";
import { usePages } from "@/api/pages";
import { Badge } from "@/kit/Badge";
import { Hint } from "@/kit/Empty";
import { Filter, hasWords } from "@/kit/Filter";
import { Link } from "@/kit/Link";
import { Loaded } from "@/kit/Loaded";
import { More } from "@/kit/More";
import { Pane, Scroll } from "@/kit/Pane";
import { plural } from "@/lib/format";
import { useWorkspace } from "@/state/route";
import { RunLink } from "../RunLink";
import { type Fact, type FactName, factId, GROUPS, type Group, groupOf, TARGETS } from "./facts";
import { THINGS } from "./weave";

const verb = ({ kind }: FactName) => (kind === "delegates" ? "delegates to" : kind);
const sentence = (fact: FactName) => `${fact.po_name} ${verb(fact)} ${fact.target}`;

type Props = {
  centre: string;
  facts: Fact[];
  chosen: string;
  group?: Group;
  onGroup: (group?: Group) => void;
  /** How many older edges the server has, and the way to get them. */
  leftOut: number;
  onMore?: () => void;
};

/** Every edge, also those that the picture has no room for. */
export function Edges({ centre, facts, chosen, group, onGroup, leftOut, onMore }: Props) {
  const [typed, setTyped] = useState("");
  const present = new Set(facts.map((fact) => groupOf(centre, fact)));
  const listed = facts.filter(
    (fact) => (!group || groupOf(centre, fact) === group) && hasWords(sentence(fact), typed),
  );
  const heading = (
    <>
      <select
        aria-label="Kind of edge"
        value={group ?? ""}
        onChange={(event) => onGroup((event.target.value || undefined) as Group)}
        className="chooser -ml-1"
      >
        <option value="">{plural(facts.length + leftOut, "edge")}</option>
        {[...present].map((each) => (
          <option key={each} value={each}>
            Only {GROUPS[each]}s
          </option>
        ))}
      </select>
      <Filter label="Filter edges" value={typed} onChange={setTyped} />
    </>
  );
  return (
    <Pane title="Edges" heading={heading}>
      <Scroll className="p-1.5">
        {listed.map((fact) => (
          <EdgeRow key={factId(fact)} fact={fact} current={factId(fact) === chosen} />
        ))}
        {!listed.length && <p className="p-2 text-muted">No edge that is listed has that.</p>}
      </Scroll>
      {leftOut > 0 && (
        <button
          type="button"
          disabled={!onMore}
          onClick={onMore}
          className="row justify-center rounded-none border-t text-accent"
        >
          <ChevronsDown /> {plural(leftOut, "older edge")} left out{onMore && ". Show more"}
        </button>
      )}
    </Pane>
  );
}

// A stable function, so that it runs only when a row becomes the chosen one.
const scrollTo = (row: HTMLElement | null) => row?.scrollIntoView({ block: "nearest" });

function EdgeRow({ fact, current }: { fact: Fact; current: boolean }) {
  const Icon = THINGS[TARGETS[fact.kind]];
  return (
    <div ref={current ? scrollTo : undefined}>
      <Link to={{ edge: factId(fact) }} aria-current={current} className="row">
        <Icon className="text-muted" />
        <span title={sentence(fact)} className="flex-1 truncate">
          {fact.po_name} <span className="text-muted">{verb(fact)}</span> {fact.target}
        </span>
        <Badge>{plural(fact.run_count, "run")}</Badge>
      </Link>
    </div>
  );
}

export function EdgeRuns({ fact }: { fact: FactName }) {
  const { po_name, kind, target } = fact;
  const query = { kind, target, workspace_session_id: useWorkspace() };
  const pages = usePages(
    ["loom", po_name, "runs", query],
    (cursor) => {
      const params = { path: { po_name }, query: { ...query, cursor } };
      return data(api.GET("/api/prompt_objects/{po_name}/loom/runs", { params }));
    },
    (page) => page.runs,
  );
  const heading = (
    <>
      <h2 className="eyebrow shrink-0">Runs</h2>
      <span className="truncate text-muted">in which {sentence(fact)}</span>
    </>
  );
  return (
    <Pane title="Runs of the edge" heading={heading}>
      <Loaded query={pages}>
        {(runs) => (
          <Scroll className="p-1.5">
            {runs.map((run) => (
              <RunLink key={run.run_id} run={{ ...run, po_name }} />
            ))}
            {!runs.length && <Hint>No run of this workspace did that.</Hint>}
            <More of={pages} />
          </Scroll>
        )}
      </Loaded>
    </Pane>
  );
}
