// The view and the selection live in the URL's fragment, so that links, reload and Back work.
import { create } from "zustand";

export const VIEWS = [
  ...(["floor", "browser", "images", "loom", "cockpit", "debugger"] as const),
  ...(["history", "spend", "settings"] as const),
];
export type View = (typeof VIEWS)[number];

// What only one view shows, and so is left behind with it.
const OF_VIEW = [
  "edge",
  "commit",
  "file",
  "setting",
  "by",
  "days",
  "row",
  "measure",
  "filter",
  "case",
  "part",
] as const;
const KEYS = [
  ...(["workspace", "object", "thread", "at", "run", "step"] as const),
  ...(["artifact", "revision", "docked", "tab"] as const),
  ...OF_VIEW,
];

/** The view `window` is a popped-out artifact. `at` is the event at which a thread opens. */
export type Route = { view: View | "window" } & { [key in (typeof KEYS)[number]]?: string };

function parse(): Route {
  const [path, query] = location.hash.slice(2).split("?");
  const parameters = new URLSearchParams(query);
  const route: Route = { view: [...VIEWS, "window" as const].find((v) => v === path) ?? "floor" };
  for (const key of KEYS) route[key] = parameters.get(key) || undefined;
  return route;
}

export const useRoute = create<Route>(parse);
addEventListener("hashchange", () => useRoute.setState(parse()));

export const useWorkspace = () => useRoute((route) => route.workspace ?? "default");
export const currentWorkspace = () => useRoute.getState().workspace ?? "default";

/** The address after a change. What was selected inside the thing that changes is dropped. */
export function href(change: Partial<Route>, from = useRoute.getState()) {
  const plain = (key: keyof Route, of: Partial<Route>) =>
    key === "workspace" ? (of[key] ?? "default") : of[key];
  const moves = (key: keyof Route) => key in change && plain(key, change) !== plain(key, from);
  const route = { ...from };
  if (moves("workspace") || moves("object")) route.thread = route.artifact = route.edge = undefined;
  if (moves("workspace")) route.docked = undefined;
  if (moves("artifact") || !route.artifact) route.revision = undefined;
  if (moves("view")) for (const key of OF_VIEW) route[key] = undefined;
  if (moves("workspace") || moves("object") || moves("thread")) route.run = route.at = undefined;
  if (moves("run") || !route.run) route.step = undefined;
  Object.assign(route, change);
  if (route.workspace === "default") route.workspace = undefined;
  const query = new URLSearchParams(KEYS.flatMap((key) => (route[key] ? [[key, route[key]]] : [])));
  return `#/${route.view}${query.size ? `?${query}` : ""}`;
}

/** Write into the address what the page shows already. Nothing else in it changes. */
export function spellOut(shown: Partial<Route>) {
  history.replaceState(null, "", href({}, { ...useRoute.getState(), ...shown }));
  useRoute.setState(parse());
}

export function go(change: Partial<Route>, { replace = false } = {}) {
  const address = href(change);
  if (address === location.hash) return;
  history[replace ? "replaceState" : "pushState"](null, "", address);
  useRoute.setState(parse());
}
