import { useEffect } from "react";
import { useEnvironment } from "@/api/queries";
import { ChangesDialog } from "@/changes/ChangesDialog";
import { EraseText, EraseThread, EraseWorkspace } from "@/erasing/EraseDialog";
import { CorrectDialog } from "@/feedback/CorrectDialog";
import { Boundary } from "@/kit/Boundary";
import { Split } from "@/kit/Split";
import { usePhone } from "@/lib/hooks";
import { SetupDialog } from "@/setup/FirstRun";
import { useServer } from "@/state/live";
import { notifyOfRequests } from "@/state/notifications";
import { useOverlays } from "@/state/overlays";
import { usePreferences } from "@/state/preferences";
import { useRoute, useWorkspace } from "@/state/route";
import { useFollowSelection } from "@/state/selection";
import { Search } from "@/transcript/Search";
import { NewObject } from "@/views/browser/NewObject";
import { runShortcut } from "./actions";
import { Dock, useDockContents } from "./Dock";
import { Inbox } from "./Inbox";
import { ModelPicker } from "./ModelPicker";
import { Palette } from "./Palette";
import { Problems } from "./Problems";
import { Rail } from "./Rail";
import { Services } from "./Services";
import { StatusBar } from "./StatusBar";
import { TopBar } from "./TopBar";
import { VIEW_DETAILS } from "./views";
import { Workspaces } from "./Workspaces";

const OVERLAYS = {
  palette: Palette,
  search: Search,
  inbox: Inbox,
  models: ModelPicker,
  setup: SetupDialog,
  workspaces: Workspaces,
  services: Services,
  problems: Problems,
  "new-object": NewObject,
  correct: CorrectDialog,
  diff: () => <ChangesDialog verb="diff" />,
  undo: () => <ChangesDialog verb="undo" />,
  redo: () => <ChangesDialog verb="redo" />,
  "erase-thread": EraseThread,
  "erase-workspace": EraseWorkspace,
  "erase-text": EraseText,
};

export function Workbench() {
  useEffect(notifyOfRequests, []);
  useEffect(() => {
    addEventListener("keydown", runShortcut);
    return () => removeEventListener("keydown", runShortcut);
  }, []);
  return (
    <>
      <TopBar />
      <div className="flex min-h-0 flex-1 max-md:flex-col-reverse">
        <Rail />
        <Main />
      </div>
      <StatusBar />
      <Overlays />
    </>
  );
}

function Overlays() {
  const open = useOverlays((overlays) => overlays.open);
  const Overlay = open && OVERLAYS[open];
  return Overlay && <Overlay />;
}

function Main() {
  const phone = usePhone();
  const sheet = useOverlays((overlays) => overlays.sheet);
  const wanted = usePreferences((preferences) => preferences.transcript);
  const contents = useDockContents();
  const docked = (phone ? sheet : wanted) && (contents.transcript || !!contents.artifact);
  const dock = docked && <Dock {...contents} />;
  return (
    <main className="min-h-0 min-w-0 flex-1">
      <Heading />
      {phone ? (
        dock || <View />
      ) : (
        <Split id="workbench" sizes={[undefined, 390]}>
          <View />
          {dock}
        </Split>
      )}
    </main>
  );
}

const useView = () => useRoute((route) => (route.view === "window" ? "floor" : route.view));

/** Only this and the heading are drawn again when the view changes. */
function View() {
  const view = useView();
  const { Content } = VIEW_DETAILS[view];
  return (
    <div className="h-full bg-canvas">
      <Boundary key={`${view} ${useWorkspace()}`}>
        <Content />
      </Boundary>
    </div>
  );
}

function Heading() {
  const { title } = VIEW_DETAILS[useView()];
  const environment = useEnvironment().data?.name ?? "Prompt Objects";
  const waiting = useServer((state) => state.requests.length);
  useFollowSelection();
  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ""}${title} · ${environment}`;
  }, [title, environment, waiting]);
  return <h1 className="sr-only">{title}</h1>;
}
