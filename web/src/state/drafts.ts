// What a person has typed and not yet sent or saved. It outlives its pane, a reload and the tab,
// and every tab of one environment shows the same.
import { useCallback } from "react";
import { create } from "zustand";
import { useLive } from "./live";

const PREFIX = "prompt-objects draft ";

const useDrafts = create<Record<string, unknown>>(() => ({}));

/** The drafts that the browser had no room to store. */
const unstored = new Set<string>();

const nameOf = (key: string) => `${PREFIX}${useLive.getState().state?.environment_id} ${key}`;

function load(name: string | null) {
  if (!name?.startsWith(PREFIX)) return;
  useDrafts.setState({ [name]: JSON.parse(localStorage.getItem(name) ?? "null") ?? undefined });
}

Object.keys(localStorage).forEach(load);
addEventListener("storage", (event) => load(event.key));
addEventListener("beforeunload", (event) => unstored.size > 0 && event.preventDefault());

export const draftOf = <T>(key: string) => useDrafts.getState()[nameOf(key)] as T | undefined;

/** The value must survive JSON, and be no secret. With none, the draft is dropped. */
export function keepDraft<T>(key: string, value?: T) {
  const name = nameOf(key);
  useDrafts.setState({ [name]: value });
  unstored.delete(name);
  localStorage.removeItem(name);
  try {
    if (value !== undefined) localStorage.setItem(name, JSON.stringify(value));
  } catch {
    unstored.add(name);
  }
}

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
