import { expect, test } from "vitest";
import type { Api } from "@/api/client";
import { arrange } from "@/views/floor/arrange";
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
