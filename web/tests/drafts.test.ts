import { beforeEach, expect, test, vi } from "vitest";
import type { Api } from "@/api/client";

// Only the page that loaded last hears of other tabs.
const listeners: Record<string, (event: object) => void> = {};
vi.stubGlobal("addEventListener", (type: string, listener: () => void) => {
  listeners[type] = listener;
});

/** The drafts as a page that has just loaded finds them. */
async function load(environment_id = "one") {
  vi.resetModules();
  const { useLive } = await import("@/state/live");
  useLive.setState({ state: { environment_id, runs: [] } as unknown as Api["State"] });
  return import("@/state/drafts");
}

function droppedElsewhere() {
  const key = localStorage.key(0) as string;
  localStorage.removeItem(key);
  listeners.storage?.({ key, newValue: null });
}

beforeEach(() => {
  localStorage.clear();
  sessionStorage.clear();
});

test("a draft outlives its tab, but does not show in another environment", async () => {
  (await load()).keepDraft("note", "Hello");
  sessionStorage.clear();
  expect((await load()).draftOf("note")).toBe("Hello");
  expect((await load("two")).draftOf("note")).toBeUndefined();
});

test("a copy goes when the tab that typed it is done with it", async () => {
  localStorage.setItem("prompt-objects draft one note", '"Theirs"');
  const { draftOf } = await load();
  expect(draftOf("note")).toBe("Theirs");
  droppedElsewhere();
  expect(draftOf("note")).toBeUndefined();
});

test("what was typed in this tab stays, whatever another does", async () => {
  const { draftOf, keepDraft } = await load();
  keepDraft("note", "Mine");
  droppedElsewhere();
  expect(draftOf("note")).toBe("Mine");
  localStorage.setItem(localStorage.key(0) as string, '"Theirs"');
  expect((await load()).draftOf("note")).toBe("Mine");
});
