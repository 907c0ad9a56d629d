import { expect, test } from "vitest";
import type { Api } from "@/api/client";
import { arrange } from "@/views/floor/arrange";
import { factId, parseFactId } from "@/views/loom/facts";
import { weave } from "@/views/loom/weave";

test("no two stations overlap, and a caller stands left of whom it calls", () => {
  const names = ["constructor", "lead", "helper", ...Array.from("abcdefghij")];
  const boxes = arrange(names, [
    ["lead", "helper"],
    ["lead", "constructor"],
    ["a", "a"],
  ]);
  const placed = [...boxes.values()];
  const overlapping = placed.filter((one) =>
    placed.some((o) => o !== one && Math.abs(o.x - one.x) < 300 && Math.abs(o.y - one.y) < 264),
  );
  expect([placed.length, overlapping]).toEqual([names.length, []]);
  expect(boxes.get("lead")?.x).toBeLessThan(boxes.get("helper")?.x ?? 0);
});

test("an object that both calls the centre and shares its key is drawn on each side", () => {
  const facts = [
    { po_name: "lead", kind: "delegates", target: "clerk" },
    { po_name: "clerk", kind: "writes", target: "plan" },
    { po_name: "lead", kind: "reads", target: "plan" },
  ] as Api["Edge"][];
  const { nodes } = weave("clerk", facts);
  const leftToRight = nodes.toSorted((a, b) => a.position.x - b.position.x);
  expect(leftToRight.map((each) => each.data.name)).toEqual(["lead", "clerk", "plan", "lead"]);
});

test("a long name widens its own column, and moves the next", () => {
  const facts = [{ po_name: "research_coordinator_2", kind: "delegates", target: "clerk" }];
  const [caller, centre] = weave("clerk", facts as Api["Edge"][]).nodes;
  expect(caller?.width).toBeGreaterThan(centre?.width ?? 0);
  expect(centre?.position.x).toBeGreaterThan((caller?.width ?? 0) + 100);
});

test("a crowd is folded to ten rows, and a chosen sharer is drawn with its key", () => {
  const many = (make: (n: number) => object) =>
    Array.from({ length: 50 }, (_, n) => ({ ...make(n), run_count: n }) as Api["Edge"]);
  const facts = [
    ...many((n) => ({ po_name: `boss${n}`, kind: "delegates", target: "hub" })),
    ...many((n) => ({ po_name: "hub", kind: "delegates", target: `hand${n}` })),
    ...many((n) => ({ po_name: "hub", kind: "writes", target: `key ${n}` })),
    ...many((n) => ({ po_name: `reader${n}`, kind: "reads", target: `key ${n}` })),
  ];
  const { nodes } = weave("hub", facts, "reader3 reads key 3");
  const column = (x: number) =>
    nodes.filter((n) => n.id.startsWith(`${x} `)).map((n) => n.data.name);
  expect(column(0).slice(-2)).toEqual(["boss49", "41 more callers"]);
  expect(column(2).slice(3)).toEqual([
    "hand49",
    "46 more delegates",
    "key 3",
    "key 47",
    "key 48",
    "key 49",
    "46 more keys",
  ]);
  expect(column(3)).toEqual(["reader3", "reader47", "reader48", "reader49", "46 more sharers"]);
});

test("an address names an edge whose target has spaces, and nothing else", () => {
  const fact = { po_name: "hub", kind: "renders", target: "Suite time\n2" } as const;
  expect(parseFactId(factId(fact))).toEqual(fact);
  expect(["hub", "hub constructor x", undefined].map((id) => parseFactId(id))).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
});
