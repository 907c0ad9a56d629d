import { expect, test } from "vitest";
import { go, href, type Route, useRoute } from "@/state/route";

const deep: Route = { view: "debugger", object: "clerk", thread: "t", run: "r", step: "3" };

test.each<[Partial<Route>, string]>([
  [{ view: "floor" }, "#/floor?object=clerk&thread=t&run=r&step=3"],
  [{ object: "clerk" }, "#/debugger?object=clerk&thread=t&run=r&step=3"],
  [{ run: "other" }, "#/debugger?object=clerk&thread=t&run=other"],
  [{ thread: "other" }, "#/debugger?object=clerk&thread=other"],
  [{ object: "judge" }, "#/debugger?object=judge"],
  [{ workspace: "default" }, "#/debugger?object=clerk&thread=t&run=r&step=3"],
  [{ workspace: "trip" }, "#/debugger?workspace=trip&object=clerk"],
  [{ workspace: "default", object: undefined }, "#/debugger"],
])("%o drops only what was selected inside it", (change, address) =>
  expect(href(change, deep)).toBe(address),
);

test("any name survives the address", () => {
  const workspace = "a&b=c?#/ é";
  go({ view: "browser", workspace });
  expect(useRoute.getState()).toMatchObject({ view: "browser", workspace });
});

test("an unknown view is the floor", () => {
  location.hash = "#/nowhere?object=clerk";
  dispatchEvent(new Event("hashchange"));
  expect(useRoute.getState()).toMatchObject({ view: "floor", object: "clerk" });
});
