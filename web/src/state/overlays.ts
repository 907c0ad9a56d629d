import { create } from "zustand";
import { isPhone } from "@/lib/hooks";
import { usePreferences } from "./preferences";
import { go } from "./route";

export type Overlay =
  | "palette"
  | "search"
  | "inbox"
  | "models"
  | "setup"
  | "workspaces"
  | "services"
  | "problems"
  | "new-object"
  | "correct"
  | "diff"
  | "undo"
  | "redo"
  | "erase-thread"
  | "erase-workspace"
  | "erase-text";

type Overlays = {
  open: Overlay | null;
  /** The run, thread or text that it was opened from. */
  about?: string;
  /** On a phone the Transcript covers the view, so it starts closed. */
  sheet: boolean;
};

export const useOverlays = create<Overlays>(() => ({ open: null, sheet: false }));

export const show = (open: Overlay, about?: string) => useOverlays.setState({ open, about });
export const hide = () => useOverlays.setState({ open: null, about: undefined });

export function showTranscript(visible = true) {
  if (isPhone()) useOverlays.setState({ sheet: visible });
  else usePreferences.setState({ transcript: visible });
}

export function toggleTranscript() {
  showTranscript(
    !(isPhone() ? useOverlays.getState().sheet : usePreferences.getState().transcript),
  );
}

export function dock(docked: string | null) {
  go({ docked: docked ?? undefined });
  if (docked) showTranscript();
}
