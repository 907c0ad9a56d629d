import {
  Background,
  type Edge,
  type Node,
  Panel,
  ReactFlow,
  type ReactFlowProps,
  useReactFlow,
} from "@xyflow/react";
import { Minus, Plus, Scan } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "./Button";

const FIT = { padding: { x: "28px", top: "24px", bottom: "60px" }, maxZoom: 1 } as const;

/** A canvas to pan and zoom. It opens on the nodes `first`, or on all. `tools` stand by the zoom. */
export function Graph<N extends Node, E extends Edge>({
  tools,
  first,
  ...rest
}: ReactFlowProps<N, E> & { tools?: ReactNode; first?: { id: string }[] }) {
  return (
    <ReactFlow
      fitView
      fitViewOptions={{ ...FIT, minZoom: 0.5, nodes: first }}
      minZoom={0.1}
      maxZoom={1.5}
      nodesConnectable={false}
      edgesFocusable={false}
      deleteKeyCode={null}
      zoomOnDoubleClick={false}
      {...rest}
    >
      <Background gap={22} />
      <Panel
        position="bottom-left"
        className="m-3! flex rounded-lg border bg-surface p-0.5 shadow-card"
      >
        <Zoom />
        {tools}
      </Panel>
    </ReactFlow>
  );
}

function Zoom() {
  const { zoomIn, zoomOut, fitView } = useReactFlow();
  return (
    <>
      <Button data-repeats icon={Minus} label="Zoom out" onClick={() => zoomOut()} />
      <Button data-repeats icon={Plus} label="Zoom in" onClick={() => zoomIn()} />
      <Button icon={Scan} label="Fit everything" onClick={() => fitView(FIT)} />
    </>
  );
}
