// What the socket keeps up to date.
import { create } from "zustand";
import { useShallow } from "zustand/shallow";
import type { Api } from "@/api/client";
import { useRoute, useWorkspace } from "./route";

type Live = {
  connection: "connecting" | "open" | "lost" | "locked";
  /** Counts snapshots. Events may have been missed before each. */
  epoch: number;
  state: Api["State"] | null;
};

export const useLive = create<Live>(() => ({ connection: "connecting", epoch: 0, state: null }));

/** The text that each run's model is still writing. */
export const useStreams = create<Record<string, string | undefined>>(() => ({}));

/** Recent traffic on the message bus, oldest first. */
export const useActivity = create<{ events: Api["BusEvent"][] }>(() => ({ events: [] }));

/** Delegations of the last moments, so that even a quick one is seen on the Floor. */
export const usePulses = create<{ pulses: [from: string, to: string][] }>(() => ({ pulses: [] }));

export const listeners = new Set<(recorded: Api["Recorded"]) => void>();

/** Part of the server's state. Nothing that calls this is mounted before the first snapshot. */
export function useServer<T>(select: (state: Api["State"]) => T) {
  return useLive(useShallow((live) => select(live.state as Api["State"])));
}

/** Of the chosen workspace, newest first. */
export function useArtifacts() {
  const workspace = useWorkspace();
  return useServer((state) => state.artifacts.filter((a) => a.workspace_session_id === workspace));
}

/** The name of the chosen object. With no choice, it is the first to which no other delegates. */
export function useObjectName() {
  const chosen = useRoute((route) => route.object);
  return useServer(({ objects }) => {
    if (chosen) return chosen;
    const called = new Set(objects.flatMap((object) => object.capabilities));
    return (objects.find((object) => !called.has(object.name)) ?? objects[0])?.name;
  });
}

export const useObject = (name: string | undefined) =>
  useServer((state) => state.objects.find((object) => object.name === name));
