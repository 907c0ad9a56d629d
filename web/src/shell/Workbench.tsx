import { useEffect } from "react";
import { useEnvironment } from "@/api/queries";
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
};

export function Workbench() {
  const view = useRoute((route) => (route.view === "window" ? "floor" : route.view));
  const workspace = useWorkspace();
  const phone = usePhone();
  const { open, sheet } = useOverlays();
  const wanted = usePreferences((preferences) => preferences.transcript);
  const contents = useDockContents();
  const docked = (phone ? sheet : wanted) && (contents.transcript || !!contents.artifact);
  const { title, Content } = VIEW_DETAILS[view];
  const Overlay = open && OVERLAYS[open];
  useTitle(title);
  useFollowSelection();
  useEffect(notifyOfRequests, []);

  useEffect(() => {
    addEventListener("keydown", runShortcut);
    return () => removeEventListener("keydown", runShortcut);
  }, []);

  const content = (
    <div className="h-full bg-canvas">
      <Boundary key={`${view} ${workspace}`}>
        <Content />
      </Boundary>
    </div>
  );
  const dock = docked && <Dock {...contents} />;
  return (
    <>
      <TopBar />
      <div className="flex min-h-0 flex-1 max-md:flex-col-reverse">
        <Rail />
        <main className="min-h-0 min-w-0 flex-1">
          <h1 className="sr-only">{title}</h1>
          {phone ? (
            dock || content
          ) : (
            <Split id="workbench" sizes={[undefined, 390]}>
              {content}
              {dock}
            </Split>
          )}
        </main>
      </div>
      <StatusBar />
      {Overlay && <Overlay />}
    </>
  );
}

function useTitle(view: string) {
  const environment = useEnvironment().data?.name ?? "Prompt Objects";
  const waiting = useServer((state) => state.requests.length);
  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ""}${view} · ${environment}`;
  }, [view, environment, waiting]);
}
