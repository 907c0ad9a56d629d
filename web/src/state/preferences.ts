import { create } from "zustand";
import { persist } from "zustand/middleware";

export type Theme = "system" | "light" | "dark";

/** What this browser remembers. */
export const usePreferences = create(
  persist(() => ({ theme: "system" as Theme, transcript: true, recent: [] as string[] }), {
    name: "prompt-objects",
  }),
);

function applyTheme() {
  document.documentElement.dataset.theme = usePreferences.getState().theme;
}

applyTheme();
usePreferences.subscribe(applyTheme);
