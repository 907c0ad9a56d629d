import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Waypoints } from "lucide-react";
import { useMemo, useState } from "react";
import { type Api, api, data } from "@/api/client";
import { Empty } from "@/kit/Empty";
import { Loaded } from "@/kit/Loaded";
import { Pane } from "@/kit/Pane";
import { Split } from "@/kit/Split";
import { usePhone } from "@/lib/hooks";
import { useObjectName, useServer } from "@/state/live";
import { go, useRoute, useWorkspace } from "@/state/route";
import { writeMessage } from "@/transcript/Composer";
import { NoObjects } from "../browser/NewObject";
import { EdgeRuns, Edges } from "./Evidence";
import { type Fact, factId, type Group, inOrder, parseFactId } from "./facts";
import { Picture } from "./Picture";

// How many edges of each kind are asked for: at first, and at each "Show more".
const COUNTS = [100, 500, 2000, 10_000];

export function Loom() {
  const [object, workspace] = [useObjectName(), useWorkspace()];
  if (!object) return <NoObjects />;
  return <Around key={`${object} ${workspace}`} po_name={object} workspace={workspace} />;
}

function Around({ po_name, workspace }: { po_name: string; workspace: string }) {
  const names = useServer((state) => [
    ...new Set([...state.objects.map((each) => each.name), po_name]),
  ]);
  const [level, setLevel] = useState(0);
  const params = {
    path: { po_name },
    query: { workspace_session_id: workspace, count: COUNTS[level] },
  };
  const query = useQuery({
    queryKey: ["loom", po_name, params.query],
    queryFn: () => data(api.GET("/api/prompt_objects/{po_name}/loom", { params })),
    placeholderData: keepPreviousData,
  });
  const onMore = level + 1 < COUNTS.length ? () => setLevel(level + 1) : undefined;
  const heading = (
    <>
      <h2 className="eyebrow">Around</h2>
      <select
        aria-label="Object"
        value={po_name}
        onChange={(event) => go({ object: event.target.value })}
        className="chooser"
      >
        {names.map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
    </>
  );
  return (
    <Pane title="Loom" heading={heading}>
      <div className="min-h-0 flex-1 bg-canvas">
        <Loaded query={query}>
          {(loom) =>
            loom.edges.length ? (
              <Woven centre={po_name} loom={loom} onMore={onMore} />
            ) : (
              <Empty
                icon={Waypoints}
                title={`Nothing is recorded around ${po_name}`}
                action={["Write a message", writeMessage]}
              >
                Its delegations, tools, shared data and artifacts are drawn here once it has used
                them in this workspace.
              </Empty>
            )
          }
        </Loaded>
      </div>
    </Pane>
  );
}

function Woven({
  centre,
  loom,
  onMore,
}: {
  centre: string;
  loom: Api["Loom"];
  onMore?: () => void;
}) {
  const facts = useMemo(() => inOrder(centre, loom.edges), [centre, loom]);
  const [first] = useState(facts[0] as Fact);
  const fact = parseFactId(useRoute((route) => route.edge)) ?? first;
  const [group, onGroup] = useState<Group>();
  const shared = { centre, facts, chosen: factId(fact), onGroup };
  const lists = (
    <Split id="evidence" sizes={[]}>
      <Edges {...shared} group={group} leftOut={loom.left_out} onMore={onMore} />
      <EdgeRuns fact={fact} />
    </Split>
  );
  // No picture can be read at that width, and the list says as much.
  if (usePhone()) return lists;
  return (
    <Split vertical id="loom" sizes={[undefined, 230]}>
      <Picture {...shared} />
      {lists}
    </Split>
  );
}
