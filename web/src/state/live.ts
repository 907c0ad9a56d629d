// What the socket keeps up to date.
import { replaceEqualDeep } from "@tanstack/react-query";
import { create } from "zustand";
import { useShallow } from "zustand/shallow";
import type { Api } from "@/api/client";
import { currentWorkspace, useRoute } from "./route";

type Live = {
  connection: "connecting" | "open" | "lost" | "locked";
  /** Counts snapshots. Events may have been missed before each. */
  epoch: number;
  state: Api["State"] | null;
};

export const useLive = create<Live>(() => ({ connection: "connecting", epoch: 0, state: null }));

export const isPerson = (source: string) => source === "human" || source.startsWith("cli:");

/** The state with only one workspace's runs, and with each object as it is in that workspace. */
export function within(workspace: string, state: Api["State"]): Api["State"] {
  const isHere = (each: { workspace_session_id: string }) =>
    each.workspace_session_id === workspace;
  const runs = state.runs.filter(isHere);
  if (runs.length === state.runs.length) return state;
  const statuses = new Map<string, Api["Station"]["status"]>();
  for (const { po_name, parent_run_id, source } of runs) {
    if (!parent_run_id && isPerson(source)) statuses.set(po_name, "active");
    else if (!statuses.has(po_name)) statuses.set(po_name, "working");
  }
  for (const { po_name } of state.requests.filter(isHere))
    statuses.set(po_name, "waiting_for_human");
  const objects = state.objects.map((each) => ({
    ...each,
    status: statuses.get(each.name) ?? "idle",
  }));
  return { ...state, runs, objects };
}

const useHere = create<{ state: Api["State"] | null }>(() => ({ state: null }));

function narrow() {
  const { state } = useLive.getState();
  // A popped-out artifact shows no workspace, so it is told of all.
  const isWhole = !state || useRoute.getState().view === "window";
  const here = isWhole ? state : within(currentWorkspace(), state);
  useHere.setState((held) => ({ state: replaceEqualDeep(held.state, here) }));
}

useLive.subscribe(narrow);
useRoute.subscribe(narrow);

/** The text that each run's model is still writing. */
export const useStreams = create<Record<string, string | undefined>>(() => ({}));

/** Recent traffic on the chosen workspace's message bus, oldest first. */
export const useActivity = create<{ events: Api["BusEvent"][] }>(() => ({ events: [] }));

/** Delegations of the last moments, so that even a quick one is seen on the Floor. */
export const usePulses = create<{ pulses: [from: string, to: string][] }>(() => ({ pulses: [] }));

export const listeners = new Set<(recorded: Api["Recorded"]) => void>();

/** Part of the chosen workspace's state. Nothing calls this before the first snapshot. */
export function useServer<T>(select: (state: Api["State"]) => T) {
  return useHere(useShallow((here) => select(here.state as Api["State"])));
}

/** The object to show when none is chosen: the first to which no other delegates. */
export function firstObject({ objects }: Api["State"]) {
  const called = new Set(objects.flatMap((object) => object.capabilities));
  return (objects.find((object) => !called.has(object.name)) ?? objects[0])?.name;
}

export function useObjectName() {
  const chosen = useRoute((route) => route.object);
  return useServer((state) => chosen ?? firstObject(state));
}

export const useObject = (name: string | undefined) =>
  useServer((state) => state.objects.find((object) => object.name === name));
