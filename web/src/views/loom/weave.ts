// Turns recorded facts into the nodes and edges of a picture.
import { type Edge, MarkerType, type Node } from "@xyflow/react";
import { AppWindow, Box, Database, FileText, Wrench } from "lucide-react";
import type { Api } from "@/api/client";
import { inLayers } from "@/lib/layers";

export const THINGS = {
  object: Box,
  tool: Wrench,
  data: Database,
  artifact: AppWindow,
  file: FileText,
};

export type Knot = Node<{ thing: keyof typeof THINGS; name: string; central: boolean }>;

export const TARGETS = {
  delegates: "object",
  calls: "tool",
  reads: "data",
  writes: "data",
  renders: "artifact",
  changes: "file",
} as const;

// An object may read and write the same key, and the two edges must not lie on each other.
const BOWS: Record<string, number> = { reads: 14, writes: -14 };
const SIZE = { width: 170, height: 44 };

export const factId = (fact: Api["Edge"]) => `${fact.po_name} ${fact.kind} ${fact.target}`;

export function weave(centre: string, facts: Api["Edge"][], chosen?: string) {
  const things = new Map<string, Knot["data"]>();
  function knot(thing: Knot["data"]["thing"], name: string, role = "") {
    const id = `${role}${thing} ${encodeURIComponent(name)}`;
    things.set(id, { thing, name, central: role === "centre " });
    return id;
  }
  const edges = facts.map((fact): Edge => {
    // Callers stand to the left, and those who share a key or an artifact beyond it. An object
    // with two roles is drawn twice, so that every edge joins neighbouring columns.
    const isOwn = fact.po_name === centre;
    const beyond = !isOwn && fact.kind !== "delegates";
    const actor = knot("object", fact.po_name, isOwn ? "centre " : beyond ? "sharer " : "caller ");
    const thing = knot(TARGETS[fact.kind], fact.target, isOwn || beyond ? "" : "centre ");
    const selected = factId(fact) === chosen;
    const color = `var(--color-${selected ? "accent" : "edge"})`;
    const label = `${fact.kind} ×${fact.count}`;
    const arrow = {
      type: MarkerType.ArrowClosed,
      color,
      width: 18,
      height: 18,
      markerUnits: "userSpaceOnUse",
    };

    const ends = beyond ? { source: thing, target: actor } : { source: actor, target: thing };
    const marker =
      beyond === (fact.kind === "reads") ? { markerEnd: arrow } : { markerStart: arrow };
    return {
      id: factId(fact),
      type: "strand",
      ...ends,
      ...marker,
      label,
      selected,
      ariaLabel: factId(fact),
      data: { bow: BOWS[fact.kind] ?? 0 },
    };
  });
  const pairs = edges.map(({ source, target }) => [source, target] as const);
  const { corners } = inLayers([...things.keys()], pairs, SIZE, { x: 130, y: 26 });
  const nodes = [...things].map(
    ([id, data]): Knot => ({
      id,
      data,
      type: "knot",
      ...SIZE,
      position: corners.get(id) ?? { x: 0, y: 0 },
    }),
  );
  return { nodes, edges };
}
