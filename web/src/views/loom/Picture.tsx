import { BaseEdge, type EdgeProps, Handle, type NodeProps, Position } from "@xyflow/react";
import { useMemo } from "react";
import { Graph } from "@/kit/Graph";
import { Link } from "@/kit/Link";
import { go } from "@/state/route";
import type { Fact, Group } from "./facts";
import { type Knot, THINGS, weave } from "./weave";

const NODE_TYPES = { knot: KnotView };
const EDGE_TYPES = { strand: Strand };

type Props = { centre: string; facts: Fact[]; chosen: string; onGroup: (group: Group) => void };

export function Picture({ centre, facts, chosen, onGroup }: Props) {
  const picture = useMemo(() => weave(centre, facts, chosen), [centre, facts, chosen]);
  return (
    <Graph
      key={picture.nodes.length}
      {...picture}
      nodeTypes={NODE_TYPES}
      edgeTypes={EDGE_TYPES}
      nodesDraggable={false}
      nodesFocusable={false}
      onNodeClick={(_, { data }) => data.more && onGroup(data.more)}
      onEdgeClick={(_, edge) => edge.label && go({ edge: edge.id })}
    />
  );
}

function KnotView({ data }: NodeProps<Knot>) {
  return (
    <>
      <Handle type="target" position={Position.Left} isConnectable={false} />
      {data.more ? (
        <button
          type="button"
          className="size-full truncate rounded-lg border border-dashed border-edge bg-canvas px-2 font-medium text-accent"
        >
          {data.name}
        </button>
      ) : (
        <Thing {...data} />
      )}
      <Handle type="source" position={Position.Right} isConnectable={false} />
    </>
  );
}

function Thing({ thing, name, central }: Knot["data"]) {
  const Icon = THINGS[thing];
  const look = central ? "border-accent bg-accent-soft" : "bg-surface";
  return (
    <div
      title={name}
      className={`flex h-full items-center gap-2.5 rounded-lg border px-3 shadow-card ${look}`}
    >
      <Icon className={thing === "object" ? "size-4 text-accent" : "size-4 text-muted"} />
      <div className="min-w-0 leading-tight">
        <div className="truncate font-medium">
          {thing === "object" && !central ? <Link to={{ object: name }}>{name}</Link> : name}
        </div>
        <div className="text-xs text-muted">{thing}</div>
      </div>
    </div>
  );
}

const STRAIGHT_PX = 76;

/** A curve, and a straight part for its label at the end where edges have parted. */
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
  const { fansIn, shift } = data as { fansIn: boolean; shift: number };
  const [from, to] = [sourceY + shift, targetY + shift];
  const [left, right] = fansIn
    ? [sourceX + STRAIGHT_PX, targetX]
    : [sourceX, targetX - STRAIGHT_PX];
  const middle = (left + right) / 2;
  return (
    <BaseEdge
      path={`M${sourceX},${from} H${left} C${middle},${from} ${middle},${to} ${right},${to} H${targetX}`}
      labelX={fansIn ? left - STRAIGHT_PX / 2 : right + STRAIGHT_PX / 2 - 6}
      labelY={fansIn ? from : to}
      labelBgPadding={[3, 1]}
      labelBgBorderRadius={4}
      {...{ label, markerStart, markerEnd }}
    />
  );
}
