import { expect, test } from "vitest";
import { ago, clock, countdown, dollars, duration, gist, plural } from "@/lib/format";
import { mergeById } from "@/lib/merge";

test.each([
  [null, "no price"],
  [0, "$0.00"],
  [0.00123, "$0.0012"],
  [12.5, "$12.50"],
])("a cost of %s reads %s", (cost, text) => expect(dollars(cost)).toBe(text));

test.each([
  [-5, "0 ms"],
  [999, "999 ms"],
  [1500, "1.5 s"],
  [61_000, "1m 1s"],
  [3_660_000, "1h 1m"],
  [90_000_000, "1d 1h"],
])("%i ms read %s", (ms, text) => expect(duration(ms)).toBe(text));

test("a time that has passed or is ahead of our clock is never negative", () => {
  const now = Date.parse("2027-01-01T12:00:00Z");
  expect(countdown(-3000)).toBe("0s");
  expect(ago("2027-01-01T12:00:05Z", now)).toBe("just now");
  expect(ago("2027-01-01T09:30:00Z", now)).toBe("2h ago");
});

test("counts and arguments are short", () => {
  expect([plural(1, "run"), plural(1200, "run")]).toEqual(["1 run", "1,200 runs"]);
  expect(plural(12_345_678, "call")).toBe("12,345,678 calls");
  expect(gist({ path: "a.txt", lines: [1, 2] })).toBe("a.txt, [1,2]");
  expect(gist("x".repeat(500))).toHaveLength(160);
});

test("pages that overlap merge in order, and what is held keeps its identity", () => {
  const held = { id: 2 };
  const merged = mergeById([held, { id: 10 }], [{ id: 2 }, { id: 1 }]);
  expect(merged.map((each) => each.id)).toEqual([1, 2, 10]);
  expect(merged[1]).toBe(held);
});

test("a time has its date unless it is today, and its year unless it is this one", () => {
  const now = new Date(2027, 2, 5, 12);
  expect(clock("2027-03-05T09:30:00", now)).toBe("09:30:00");
  expect(clock("2027-03-04T09:30:00", now)).toBe("Mar 4, 09:30:00");
  expect(clock("2026-03-05T09:30:00", now)).toContain("2026");
});
