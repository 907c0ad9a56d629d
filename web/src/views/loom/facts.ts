// The recorded edges around one object, and which of them a picture has room for.
import type { Api } from "@/api/client";

export type Fact = Api["Edge"];
export type FactName = Pick<Fact, "po_name" | "kind" | "target">;

export const TARGETS = {
  delegates: "object",
  calls: "tool",
  reads: "data",
  writes: "data",
  renders: "artifact",
  changes: "file",
} as const;

/** In the order in which they are listed, each with what one of its members is called. */
export const GROUPS = {
  caller: "caller",
  object: "delegate",
  tool: "tool",
  data: "key",
  artifact: "artifact",
  file: "file",
  sharer: "sharer",
};
export type Group = keyof typeof GROUPS;

// The most nodes in a column, so that the picture fits its pane at a size that can be read.
const ROWS = 10;

export const factId = (fact: FactName) => `${fact.po_name} ${fact.kind} ${fact.target}`;

/** The edge that an address names. It need not be among those that are loaded. */
export function parseFactId(id = "") {
  const [, po_name, kind = "", target] = /^(\S+) (\S+) (.*)$/s.exec(id) ?? [];
  return Object.hasOwn(TARGETS, kind) ? ({ po_name, kind, target } as FactName) : undefined;
}

export function groupOf(centre: string, fact: FactName): Group {
  if (fact.po_name === centre) return TARGETS[fact.kind];
  return fact.kind === "delegates" ? "caller" : "sharer";
}

/** By group and name, so that rows stay where they are while runs go on. */
export function inOrder(centre: string, facts: Fact[]) {
  const rank = (fact: Fact) => Object.keys(GROUPS).indexOf(groupOf(centre, fact));
  const name = (fact: Fact) => `${fact.target} ${fact.po_name} ${fact.kind}`;
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  return facts.toSorted((a, b) => rank(a) - rank(b) || byName(name(a), name(b)));
}

/** The edges to draw: the chosen, the shared and the busiest. And how many members a group hides. */
export function fitting(centre: string, facts: Fact[], chosen?: string) {
  const picked = facts.find((fact) => factId(fact) === chosen);
  const member = (fact: Fact) => (fact.po_name === centre ? fact.target : fact.po_name);
  const thing = (fact: Fact) => `${TARGETS[fact.kind]} ${fact.target}`;
  const shared = new Set(facts.filter((fact) => groupOf(centre, fact) === "sharer").map(thing));
  const isShared = (fact: Fact) => Number(shared.has(thing(fact)));
  const busiest = facts.toSorted((a, b) => isShared(b) - isShared(a) || b.run_count - a.run_count);
  const among = (group: Group) => busiest.filter((fact) => groupOf(centre, fact) === group);
  const members = (some: Fact[]) => [...new Set(some.map(member))];
  const drawn = new Set<Fact>();
  const hidden = new Map<Group, number>();

  function draw(group: Group, rows: number, candidates = among(group)) {
    const [all, names] = [members(among(group)), members(candidates)];
    const kept = all.length > rows ? names.slice(0, rows - 1) : names;
    // Another's edge to a key needs that key in the picture.
    const needed = candidates.find(
      (fact) =>
        fact === picked || (picked && fact.po_name === centre && thing(fact) === thing(picked)),
    );
    if (needed && !kept.includes(member(needed))) kept.splice(-1, 1, member(needed));
    for (const fact of candidates) if (kept.includes(member(fact))) drawn.add(fact);
    if (all.length > kept.length) hidden.set(group, all.length - kept.length);
  }

  // The object's own groups share a column. A small one leaves its room to the others.
  const own = [...new Set(Object.values(TARGETS))];
  const sizes = own.map((group) => members(among(group)).length);
  let each = ROWS;
  while (sizes.reduce((sum, size) => sum + Math.min(size, each), 0) > ROWS) each--;
  for (const group of own) draw(group, each);
  const things = new Set([...drawn].map(thing));
  draw("caller", ROWS);
  draw(
    "sharer",
    ROWS,
    among("sharer").filter((fact) => things.has(thing(fact))),
  );
  return { drawn: facts.filter((fact) => drawn.has(fact)), hidden };
}
