// One list feeds the shortcuts, the menus and the palette.
import {
  Activity,
  ChartNoAxesGantt,
  Command,
  Cpu,
  Eraser,
  FileDiff,
  FlaskConical,
  Inbox,
  KeyRound,
  Layers,
  MessageSquare,
  Monitor,
  Moon,
  NotebookPen,
  PanelRight,
  Plus,
  Redo2,
  Search,
  SquarePen,
  Sun,
  ThumbsDown,
  ThumbsUp,
  TrendingUp,
  TriangleAlert,
  Undo2,
} from "lucide-react";
import { markLastRight } from "@/feedback/requests";
import type { MenuItem } from "@/kit/Menu";
import { type Overlay, show, toggleTranscript, useOverlays } from "@/state/overlays";
import { type Theme, usePreferences } from "@/state/preferences";
import { go, VIEWS } from "@/state/route";
import { writeMessage } from "@/transcript/Composer";
import { newThread } from "@/transcript/Transcript";
import { VIEW_DETAILS } from "./views";

const opens = (overlay: Overlay) => () => show(overlay);
const toCases = (part: string) => () => go({ view: "browser", tab: "cases", part });
const sets = (theme: Theme) => () => usePreferences.setState({ theme });

export const THEMES: MenuItem[] = [
  { title: "Light theme", icon: Sun, run: sets("light") },
  { title: "Dark theme", icon: Moon, run: sets("dark") },
  { title: "System theme", icon: Monitor, run: sets("system") },
];

export const ACTIONS: MenuItem[] = [
  ...VIEWS.map((view, index) => ({
    title: `Go to the ${VIEW_DETAILS[view].title}`,
    icon: VIEW_DETAILS[view].icon,
    keys: String(index + 1),
    run: () => go({ view }),
  })),
  { title: "Write a message", icon: MessageSquare, keys: "m", run: writeMessage },
  { title: "New thread", icon: SquarePen, keys: "n", run: newThread },
  { title: "Show the notes", icon: NotebookPen, run: () => go({ view: "browser", tab: "notes" }) },
  { title: "Mark the last answer right", icon: ThumbsUp, run: markLastRight },
  { title: "Correct the last answer", icon: ThumbsDown, run: opens("correct") },
  { title: "Show the cases", icon: FlaskConical, run: toCases("list") },
  { title: "Improve the object", icon: TrendingUp, run: toCases("improve") },
  { title: "Show the score at each commit", icon: ChartNoAxesGantt, run: toCases("scores") },
  { title: "Show changed files", icon: FileDiff, run: opens("diff") },
  { title: "Undo file changes", icon: Undo2, run: opens("undo") },
  { title: "Redo file changes", icon: Redo2, run: opens("redo") },
  { title: "New object", icon: Plus, keys: "o", run: opens("new-object") },
  { title: "Open the inbox", icon: Inbox, keys: "i", run: opens("inbox") },
  { title: "Search threads", icon: Search, keys: "/", run: opens("search") },
  { title: "Show or hide the Transcript", icon: PanelRight, keys: "t", run: toggleTranscript },
  { title: "Switch workspace", icon: Layers, keys: "w", run: opens("workspaces") },
  { title: "Erase this thread", icon: Eraser, run: opens("erase-thread") },
  { title: "Erase this workspace", icon: Eraser, run: opens("erase-workspace") },
  { title: "Erase a text", icon: Eraser, run: opens("erase-text") },
  { title: "Choose the model", icon: Cpu, run: opens("models") },
  { title: "Set up a provider", icon: KeyRound, run: opens("setup") },
  { title: "Show schedules, services and timers", icon: Activity, run: opens("services") },
  { title: "Show load problems", icon: TriangleAlert, run: opens("problems") },
  ...THEMES,
  { title: "Command palette", icon: Command, keys: "mod+k", run: opens("palette") },
];

/** Plain keys are left alone while a person types, or has a dialog or menu open. */
export function runShortcut(event: KeyboardEvent) {
  const mod = event.metaKey || event.ctrlKey;
  const busy = "input, textarea, select, [contenteditable], [role=dialog], [role=menu]";
  const taken = useOverlays.getState().open || (event.target as Element).closest(busy);
  if (event.altKey || event.defaultPrevented || (!mod && taken)) return;
  const action = ACTIONS.find(({ keys }) => keys === (mod ? "mod+" : "") + event.key);
  if (!action) return;
  event.preventDefault();
  action.run();
}
