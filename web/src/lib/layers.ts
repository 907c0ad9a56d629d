import { graphlib, layout } from "@dagrejs/dagre";

export type Pair = readonly [from: string, to: string];
type Size = { width: number; height: number };
type Shape = { count: number; edges: number[][]; size: Size; gap: { x: number; y: number } };

// A layout takes milliseconds, and the Floor asks for one for each group whenever an object changes.
const laidOut = new Map<string, ReturnType<typeof layOut>>();

function layOut({ count, edges, size, gap }: Shape) {
  const graph = new graphlib.Graph().setGraph({ rankdir: "LR", ranksep: gap.x, nodesep: gap.y });
  const nodes = Array.from({ length: count }, (_, index) => String(index));
  for (const node of nodes) graph.setNode(node, { ...size });
  for (const [from, to] of edges) if (from !== to) graph.setEdge(String(from), String(to), {});
  layout(graph);
  const corners = nodes.map((node) => {
    const { x, y } = graph.node(node);
    return { x: x - size.width / 2, y: y - size.height / 2 };
  });
  const { width, height } = graph.graph() as Size;
  return { corners, width, height };
}

/** The top left corner of each name, in layers from left to right, and the size of the whole. */
export function inLayers(names: string[], pairs: Pair[], size: Size, gap: Shape["gap"]) {
  // By number, since dagre keeps its nodes in a plain object, where `constructor` is taken.
  const edges = pairs.map((pair) => pair.map((name) => names.indexOf(name)));
  const shape = { count: names.length, edges, size, gap };
  const key = JSON.stringify(shape);
  const found = laidOut.get(key) ?? layOut(shape);
  laidOut.set(key, found);
  const corners = new Map(found.corners.map((corner, index) => [names[index] as string, corner]));
  return { ...found, corners };
}
