import type { Api } from "@/api/client";
import { inLayers, type Pair } from "@/lib/layers";

const SIZE = { width: 300, height: 264 };
const GAP = { x: 64, y: 28 };
const ASPECT = 1.4;
const READABLE = 9;

/** Objects that are joined by delegation, largest group first. */
function groupsOf(names: string[], pairs: Pair[]) {
  const groups = new Map(names.map((name) => [name, [name]]));
  for (const [from, to] of pairs) {
    const joined = [...new Set([from, to].flatMap((name) => groups.get(name) ?? []))];
    for (const name of joined) groups.set(name, joined);
  }
  return [...new Set(groups.values())].sort((a, b) => b.length - a.length);
}

/** As many stations around one as can be read at once. */
export function around(name: string, boxes: Map<string, Api["Box"]>) {
  const centre = boxes.get(name) ?? { x: 0, y: 0 };
  const distance = ({ x, y }: Api["Box"]) => Math.hypot(x - centre.x, y - centre.y);
  const nearest = [...boxes].sort(([, a], [, b]) => distance(a) - distance(b));
  return nearest.slice(0, READABLE).map(([id]) => ({ id }));
}

/** A place for each station that nobody has moved: each group in layers, and the groups in rows. */
export function arrange(names: string[], pairs: Pair[]) {
  const columns = Math.max(3, Math.round(Math.sqrt(names.length * ASPECT)));
  const rowWidth = columns * (SIZE.width + GAP.x);
  const boxes = new Map<string, Api["Box"]>();
  let [left, top, bottom] = [0, 0, 0];
  for (const group of groupsOf(names, pairs)) {
    const inside = pairs.filter(([from]) => group.includes(from));
    const { corners, width, height } = inside.length
      ? inLayers(group, inside, SIZE, GAP)
      : { corners: group.map((name) => [name, { x: 0, y: 0 }] as const), ...SIZE };
    if (left && left + width > rowWidth) [left, top] = [0, bottom + GAP.y];
    for (const [name, { x, y }] of corners) boxes.set(name, { x: left + x, y: top + y, ...SIZE });
    left += width + GAP.x;
    bottom = Math.max(bottom, top + height);
  }
  return boxes;
}
