import { useQuery } from "@tanstack/react-query";
import { BaseEdge, type EdgeProps, Handle, type NodeProps, Position } from "@xyflow/react";
import { Waypoints } from "lucide-react";
import { useMemo, useState } from "react";
import { type Api, api, data } from "@/api/client";
import { Empty } from "@/kit/Empty";
import { Graph } from "@/kit/Graph";
import { Link } from "@/kit/Link";
import { Loaded } from "@/kit/Loaded";
import { Pane } from "@/kit/Pane";
import { Split } from "@/kit/Split";
import { useObjectName, useServer } from "@/state/live";
import { go } from "@/state/route";
import { writeMessage } from "@/transcript/Composer";
import { NoObjects } from "../browser/NewObject";
import { Evidence } from "./Evidence";
import { factId, type Knot, THINGS, weave } from "./weave";

const NODE_TYPES = { knot: KnotView };
const EDGE_TYPES = { strand: Strand };

export function Loom() {
  const object = useObjectName();
  return object ? <Around key={object} po_name={object} /> : <NoObjects />;
}

function Around({ po_name }: { po_name: string }) {
  const names = useServer((state) => [
    ...new Set([...state.objects.map((each) => each.name), po_name]),
  ]);
  const params = { path: { po_name } };
  const query = useQuery({
    queryKey: ["loom", po_name],
    queryFn: async () =>
      (await data(api.GET("/api/prompt_objects/{po_name}/loom", { params }))).edges,
  });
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
          {(facts) =>
            facts.length ? (
              <Woven centre={po_name} facts={facts} />
            ) : (
              <Empty
                icon={Waypoints}
                title={`Nothing is recorded around ${po_name}`}
                action={["Write a message", writeMessage]}
              >
                Its delegations, tools, shared data and artifacts are drawn here once it has used
                them.
              </Empty>
            )
          }
        </Loaded>
      </div>
    </Pane>
  );
}

function Woven({ centre, facts }: { centre: string; facts: Api["Edge"][] }) {
  const [chosen, choose] = useState(() => factId(facts[0] as Api["Edge"]));
  const picture = useMemo(() => weave(centre, facts, chosen), [centre, facts, chosen]);
  return (
    <Split vertical id="loom" sizes={[undefined, 230]}>
      <Graph
        key={picture.nodes.length}
        {...picture}
        nodeTypes={NODE_TYPES}
        edgeTypes={EDGE_TYPES}
        nodesDraggable={false}
        nodesFocusable={false}
        onEdgeClick={(_, edge) => choose(edge.id)}
      />
      <Evidence facts={facts} chosen={chosen} onChoose={choose} />
    </Split>
  );
}

function KnotView({ data: { thing, name, central } }: NodeProps<Knot>) {
  const Icon = THINGS[thing];
  const look = central ? "border-accent bg-accent-soft" : "bg-surface";
  return (
    <div
      title={name}
      className={`flex h-full items-center gap-2.5 rounded-lg border px-3 shadow-card ${look}`}
    >
      <Handle type="target" position={Position.Left} isConnectable={false} />
      <Icon className={thing === "object" ? "size-4 text-accent" : "size-4 text-muted"} />
      <div className="min-w-0 leading-tight">
        <div className="truncate font-medium">
          {thing === "object" && !central ? <Link to={{ object: name }}>{name}</Link> : name}
        </div>
        <div className="text-xs text-muted">{thing}</div>
      </div>
      <Handle type="source" position={Position.Right} isConnectable={false} />
    </div>
  );
}

function Strand({
  sourceX,
  sourceY,
  targetX,
  targetY,
  data,
  label,
  markerStart,
  markerEnd,
}: EdgeProps) {
  const [middle, bow] = [(sourceX + targetX) / 2, Number(data?.bow)];
  // Two thirds along the curve, where edges that fan out have parted.
  const labelX = sourceX + (targetX - sourceX) * 0.63;
  const labelY = sourceY + (targetY - sourceY) * 0.74 + bow * 0.67;
  return (
    <BaseEdge
      path={`M${sourceX},${sourceY} C${middle},${sourceY + bow} ${middle},${targetY + bow} ${targetX},${targetY}`}
      labelBgPadding={[4, 2]}
      labelBgBorderRadius={4}
      {...{ label, labelX, labelY, markerStart, markerEnd }}
    />
  );
}
