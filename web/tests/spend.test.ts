import { expect, test } from "vitest";
import { ceiling, cost, parseRow, rowOf, sum } from "@/views/spend/sums";

test.each([
  [{}, "$0.00"],
  [{ calls: 2 }, "free"],
  [{ calls: 2, unpriced_calls: 1 }, "no price"],
  [{ calls: 2, unpriced_calls: 1, cost_usd: 1.5 }, "$1.50+"],
  [{ calls: 1, cost_usd: 0.00002 }, "<$0.0001"],
])("the cost of %o reads %s", (used, text) => expect(cost(sum([used]))).toBe(text));

test("an axis of calls has whole ticks, and holds the highest bar", () => {
  expect([1, 3, 9, 25, 1001].map((most) => ceiling(most, true))).toEqual([2, 4, 10, 30, 2000]);
  expect(ceiling(0.0025, false)).toBe(0.003);
});

test("a model's name may have an @", () => {
  const name = "vertex:claude@20260101";
  expect(parseRow(rowOf(name))).toEqual({ name, day: undefined });
  expect(parseRow(rowOf(name, "2026-12-31"))).toEqual({ name, day: "2026-12-31" });
  expect(parseRow(rowOf("", "2026-12-31"))).toEqual({ name: undefined, day: "2026-12-31" });
});
