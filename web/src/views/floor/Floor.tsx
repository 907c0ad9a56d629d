import {
  Handle,
  type Node,
  type NodeChange,
  type NodeProps,
  NodeResizeControl,
  Position,
  useOptionsStore,
} from "@xyflow/react";
import { Plus, WandSparkles } from "lucide-react";
import { memo, useEffect, useMemo, useState } from "react";
import { Virtuoso } from "react-virtuoso";
import { useChange } from "@/api/changes";
import { type Api, api, data } from "@/api/client";
import { Button } from "@/kit/Button";
import { Confirm } from "@/kit/Confirm";
import { Graph } from "@/kit/Graph";
import { useDebounced, usePhone } from "@/lib/hooks";
import { useObjectName, useServer } from "@/state/live";
import { show } from "@/state/overlays";
import { NoObjects } from "../browser/NewObject";
import { around, arrange } from "./arrange";
import { Station } from "./Station";
import { useDelegations } from "./useDelegations";

type Boxes = Map<string, Api["Box"]>;

const NO_DATA = {};
const NODE_TYPES = {
  station: memo(function Placed({ id }: NodeProps) {
    // Until the view is first fitted, the stations in it are not the ones that will be seen.
    const fitting = useOptionsStore((flow) => flow.fitViewQueued);
    const [fitted, setFitted] = useState(!fitting);
    if (!fitted && !fitting) setFitted(true);
    return (
      <>
        <Handle type="target" position={Position.Left} isConnectable={false} />
        {fitted && <Station name={id} />}
        <Handle type="source" position={Position.Right} isConnectable={false} />
        <NodeResizeControl autoScale={false} minWidth={240} minHeight={160} className="grip" />
      </>
    );
  }),
};

export function Floor() {
  const names = useServer((state) => state.objects.map((object) => object.name));
  const phone = usePhone();
  if (!names.length) return <NoObjects />;
  if (!phone) return <Canvas names={names} />;
  return (
    <Virtuoso
      data={names}
      itemContent={(_, name) => (
        <div className="h-68 px-3 py-1.5">
          <Station name={name} />
        </div>
      )}
    />
  );
}

function Canvas({ names }: { names: string[] }) {
  const { declared, edges } = useDelegations();
  const saved = useServer((state) => state.layout.stations);
  const placed = useMemo(() => arrange(names, declared), [names, declared]);
  const [moved, setMoved] = useState<Boxes>(new Map());
  const [selected, setSelected] = useState<string>();
  const boxes = useMemo(
    () => new Map([...placed, ...Object.entries(saved), ...moved]),
    [placed, saved, moved],
  );
  const chosen = useObjectName();
  const [first] = useState(() =>
    around(chosen ?? "", new Map(names.map((name) => [name, boxes.get(name) as Api["Box"]]))),
  );
  const { mutate: save } = useChange((stations: Record<string, Api["Box"] | null>) =>
    data(api.PATCH("/api/layout", { body: { stations } })),
  );

  // A move is saved once it pauses, and is ours to show until the server's layout has it.
  const settled = useDebounced(moved, 150);
  useEffect(() => {
    if (settled.size) save(Object.fromEntries(settled));
  }, [settled, save]);
  useEffect(() => {
    const isSaved = ([name, box]: [string, Api["Box"]]) =>
      Object.entries(box).every(
        ([side, value]) => saved[name]?.[side as keyof typeof box] === value,
      );
    setMoved((held) => (held.size && [...held].every(isSaved) ? new Map() : held));
  }, [saved]);

  function onNodesChange(changes: Iterable<NodeChange>) {
    for (const change of changes) {
      if (change.type === "select" && change.selected) setSelected(change.id);
      const part =
        (change.type === "position" && change.position) ||
        (change.type === "dimensions" && change.resizing && change.dimensions);
      const box = part && boxes.get(change.id);
      if (box)
        setMoved((held) =>
          new Map(held).set(change.id, { ...box, ...held.get(change.id), ...part }),
        );
    }
  }

  const nodes = useMemo(
    () =>
      names.map((id): Node => {
        const { x, y, ...size } = boxes.get(id) as Api["Box"];
        const station = { type: "station", dragHandle: ".handle", data: NO_DATA, ariaLabel: id };
        return {
          id,
          ...station,
          ...size,
          measured: size,
          // With these known, a station out of sight is not mounted just to be measured.
          handles: [
            { type: "target", position: Position.Left, x: 0, y: size.height / 2 },
            { type: "source", position: Position.Right, x: size.width, y: size.height / 2 },
          ],
          position: { x, y },
          selected: id === selected,
        };
      }),
    [names, boxes, selected],
  );

  const tidy = () => save(Object.fromEntries(Object.keys(saved).map((name) => [name, null])));
  const tools = (
    <>
      <Confirm icon={WandSparkles} label="Tidy the Floor" verb="Tidy" run={tidy}>
        Every station goes back to its first place and size.
      </Confirm>
      <Button look="quiet" icon={Plus} onClick={() => show("new-object")}>
        New object
      </Button>
    </>
  );
  return (
    <Graph
      onlyRenderVisibleElements
      nodes={nodes}
      edges={edges}
      nodeTypes={NODE_TYPES}
      onNodesChange={onNodesChange}
      tools={tools}
      first={first}
    />
  );
}
