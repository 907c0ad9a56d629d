// What a person has typed and not yet sent or saved. Each tab has its own, which outlive a reload.
// The latest of each is also kept for the browser, so that it outlives the tab.
import { useCallback } from "react";
import { create } from "zustand";
import { useLive } from "./live";

const PREFIX = "prompt-objects draft ";

const stored = (storage: Storage) =>
  Object.keys(storage)
    .filter((name) => name.startsWith(PREFIX))
    .map((name) => [name, JSON.parse(storage.getItem(name) as string)]);

const useDrafts = create<Record<string, unknown>>(() =>
  Object.fromEntries([...stored(localStorage), ...stored(sessionStorage)]),
);

/** The drafts that the browser had no room to store. */
const unstored = new Set<string>();

const nameOf = (key: string) => `${PREFIX}${useLive.getState().state?.environment_id} ${key}`;

function store(name: string, value: unknown) {
  useDrafts.setState({ [name]: value });
  unstored.delete(name);
  for (const storage of [sessionStorage, localStorage]) {
    try {
      if (value === undefined) storage.removeItem(name);
      else storage.setItem(name, JSON.stringify(value));
    } catch {
      unstored.add(name);
    }
  }
}

// When another tab is done with a draft, a mere copy of it goes too, but what was typed here stays.
addEventListener("storage", ({ key: name, newValue }) => {
  if (!name?.startsWith(PREFIX) || newValue !== null) return;
  if (sessionStorage.getItem(name)) store(name, useDrafts.getState()[name]);
  else useDrafts.setState({ [name]: undefined });
});
addEventListener("beforeunload", (event) => unstored.size > 0 && event.preventDefault());

export const draftOf = <T>(key: string) => useDrafts.getState()[nameOf(key)] as T | undefined;

/** The value must survive JSON, and be no secret. With none, the draft is dropped. */
export const keepDraft = <T>(key: string, value?: T) => store(nameOf(key), value);

/** As `useState`. The key names all that the draft belongs to, its workspace included. */
export function useDraft<T>(key: string) {
  const draft = useDrafts((drafts) => drafts[nameOf(key)] as T | undefined);
  return [draft, useCallback((value?: T) => keepDraft(key, value), [key])] as const;
}

/** The keys of the drafts that start so, such as those whose file has gone. */
export function draftKeys(start: string) {
  return Object.entries(useDrafts.getState())
    .filter(([name, value]) => value !== undefined && name.startsWith(nameOf(start)))
    .map(([name]) => name.slice(nameOf("").length));
}
