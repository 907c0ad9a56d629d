// Turns recorded facts into the nodes and edges of a picture, in four columns: callers, the object,
// what it uses, and those who share its keys and artifacts. An object with two roles is drawn twice.
import { type Edge, MarkerType, type Node } from "@xyflow/react";
import { AppWindow, Box, Database, FileText, Wrench } from "lucide-react";
import { plural } from "@/lib/format";
import { type Fact, factId, fitting, GROUPS, type Group, groupOf, TARGETS } from "./facts";

export const THINGS = {
  object: Box,
  tool: Wrench,
  data: Database,
  artifact: AppWindow,
  file: FileText,
};

/** One with `more` stands for the members of that group that are not drawn. */
export type Knot = Node<{
  thing: keyof typeof THINGS;
  name: string;
  central: boolean;
  more?: Group;
}>;

const [CALLERS, CENTRE, USED, SHARERS] = [0, 1, 2, 3];
// An object may read and write the same key, and the two edges must not lie on each other.
const SHIFTS: Record<string, number> = { reads: 9, writes: -9 };
const HEIGHT = 44;
const GAP = { x: 130, y: 12 };

/** Room for the longest name, within reason, as names often differ only at their ends. */
const widthFor = (names: string[]) =>
  Math.min(240, Math.max(160, ...names.map((name) => 56 + 8 * name.length)));

export function weave(centre: string, facts: Fact[], chosen?: string) {
  const { drawn, hidden } = fitting(centre, facts, chosen);
  const columns = Array.from({ length: SHARERS + 1 }, () => new Map<string, Knot["data"]>());
  function knot(column: number, thing: Knot["data"]["thing"], name: string, more?: Group) {
    const id = `${column} ${more ? "more" : thing} ${encodeURIComponent(name)}`;
    columns[column]?.set(id, { thing, name, more, central: column === CENTRE });
    return id;
  }
  const middle = knot(CENTRE, "object", centre);

  function ends(fact: Fact, group: Group) {
    if (group === "caller")
      return { source: knot(CALLERS, "object", fact.po_name), target: middle };
    const used = knot(USED, TARGETS[fact.kind], fact.target);
    if (group === "sharer") return { source: used, target: knot(SHARERS, "object", fact.po_name) };
    return { source: middle, target: used };
  }

  const edges: Edge[] = [];
  for (const group of Object.keys(GROUPS) as Group[]) {
    const fansIn = group === "caller";
    for (const fact of drawn.filter((each) => groupOf(centre, each) === group))
      edges.push({
        ...strand(fact, group, chosen),
        ...ends(fact, group),
        data: { fansIn, shift: SHIFTS[fact.kind] ?? 0 },
      });
    const count = hidden.get(group);
    if (!count) continue;
    const column = fansIn ? CALLERS : group === "sharer" ? SHARERS : USED;
    const id = knot(column, "object", plural(count, `more ${GROUPS[group]}`), group);
    const [source, target] = fansIn ? [id, middle] : [middle, id];
    // Sharers that are not drawn may share any key, so no edge leads to them.
    if (column !== SHARERS)
      edges.push({
        id,
        type: "strand",
        source,
        target,
        selectable: false,
        data: { fansIn, shift: 0 },
      });
  }
  let right = 0;
  const nodes = columns.flatMap((column) => {
    const [x, width] = [right, widthFor([...column.values()].map(({ name }) => name))];
    right += width + GAP.x;
    return [...column].map(([id, data], row): Knot => {
      const position = { x, y: (row - column.size / 2) * (HEIGHT + GAP.y) };
      return { id, data, type: "knot", position, width, height: HEIGHT };
    });
  });
  return { nodes, edges };
}

function strand(fact: Fact, group: Group, chosen?: string) {
  const id = factId(fact);
  const selected = id === chosen;
  const color = `var(--color-${selected ? "accent" : "edge"})`;
  const arrow = {
    type: MarkerType.ArrowClosed,
    color,
    width: 18,
    height: 18,
    markerUnits: "userSpaceOnUse",
  };
  // The arrow goes the way that the data does.
  const rightwards = (group === "sharer") === (fact.kind === "reads");
  const marker = rightwards ? { markerEnd: arrow } : { markerStart: arrow };
  return { id, type: "strand", label: fact.kind, ariaLabel: id, selected, ...marker };
}
