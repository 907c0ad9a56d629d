import { graphlib, layout } from "@dagrejs/dagre";

export type Pair = readonly [from: string, to: string];
export type Size = { width: number; height: number };

/** The top left corner of each name, in layers from left to right, and the size of the whole. */
export function inLayers(
  names: string[],
  pairs: Pair[],
  size: Size,
  gap: { x: number; y: number },
) {
  const graph = new graphlib.Graph().setGraph({ rankdir: "LR", ranksep: gap.x, nodesep: gap.y });
  // By number, since dagre keeps its nodes in a plain object, where `constructor` is taken.
  const key = (name: string) => String(names.indexOf(name));
  for (const name of names) graph.setNode(key(name), { ...size });
  for (const [from, to] of pairs) if (from !== to) graph.setEdge(key(from), key(to), {});
  layout(graph);
  const corners = names.map((name) => {
    const { x, y } = graph.node(key(name));
    return [name, { x: x - size.width / 2, y: y - size.height / 2 }] as const;
  });
  const { width, height } = graph.graph() as Size;
  return { corners: new Map(corners), width, height };
}
