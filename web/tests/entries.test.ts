import { expect, test } from "vitest";
import type { Api } from "@/api/client";
import { entriesOf, queuedBehind } from "@/transcript/entries";

/** Each event has only the fields that the transcript reads. */
const rows = (...events: object[]) =>
  entriesOf(events.map((event, id) => ({ id, run_id: "run", event }) as Api["Recorded"]));
const reply = (...parts: object[]) => ({ kind: "model_replied", parts });
const call = (id: string, text = "{}") => ({ kind: "call", id, name: "act", arguments: text });

test("a result and a delegation join their call, in whatever order they come", () => {
  expect(
    rows(
      reply({ kind: "text", text: " " }, call("a", '{"n": 1}'), call("b", "{broken")),
      { kind: "delegated", effect: "a/2#0", po_name: "helper" },
      { kind: "call_finished", call_id: "b", text: "second" },
      { kind: "call_finished", call_id: "a", text: "first" },
    ),
  ).toMatchObject([
    { arguments: { n: 1 }, result: { text: "first" }, children: [{ po_name: "helper" }] },
    { arguments: "{broken", result: { text: "second" }, children: [] },
  ]);
});

test("a run that is cancelled abandons its open calls, and one that completes adds no row", () => {
  expect(rows(reply(call("a")), { kind: "run_ended", status: "cancelled" })).toMatchObject([
    { kind: "call", abandoned: true },
    { kind: "run_ended" },
  ]);
  expect(rows({ kind: "run_ended", status: "completed" })).toEqual([]);
});

test("an answer shows its question", () => {
  expect(
    rows(
      { kind: "asked", request_id: "q", question: { question: "Sure?" } },
      { kind: "answered", request_id: "q", response: "Yes" },
    ),
  ).toMatchObject([{ kind: "answer", question: "Sure?", text: "Yes" }]);
});

test("a silence shows while it lasts, and a failure only if it is retried", () => {
  const silent = { kind: "model_silent" };
  expect(rows(silent, silent)).toHaveLength(1);
  expect(rows(silent, { kind: "model_failed", retry_at: null })).toEqual([]);
  expect(rows(silent, { kind: "model_failed", retry_at: 5 })).toMatchObject([{ retry_at: 5 }]);
});

test("what a fork inherits reads as a conversation, with a key for each row", () => {
  const results = [{ call_id: "a", is_error: true }];
  const turns = [{ text: "Hi" }, { parts: [call("a")] }, { results }];
  const shown = rows({ kind: "inherited", turns, summary: "Earlier" });
  expect(shown).toMatchObject([
    { kind: "run_queued", content: "Hi" },
    { kind: "call", result: { outcome: "error" } },
    { kind: "compacted", summary: "Earlier" },
  ]);
  expect(new Set(shown.map((each) => each.key)).size).toBe(3);
});

test("a queued message follows the whole of the run that it waited for", () => {
  const told = (...events: [string, object][]) =>
    events.map(([run_id, event], id) => ({ id, run_id, event }) as Api["Recorded"]);
  const [queued, stopped] = [{ kind: "run_queued" }, { kind: "run_ended", status: "cancelled" }];
  const text = reply({ kind: "text", text: "Hm" });
  const events = told(["a", queued], ["b", queued], ["a", text], ["a", stopped], ["b", text]);
  const order = (span: Api["Recorded"][]) => entriesOf(span).map(({ recorded }) => recorded.id);
  expect(order(events)).toEqual([0, 2, 3, 1, 4]);
  expect(order(events.slice(1))).toEqual([2, 3, 1, 4]);
  expect(queuedBehind("a", events.slice(0, 3))).toEqual(["b"]);
  expect(queuedBehind("a", events)).toEqual([]);
});
