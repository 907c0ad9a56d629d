import {
  ChevronsUpDown,
  Cpu,
  Inbox,
  Layers,
  MessagesSquare,
  Search,
  SunMoon,
  TriangleAlert,
} from "lucide-react";
import { useEnvironment } from "@/api/queries";
import { Badge, Keys } from "@/kit/Badge";
import { Button } from "@/kit/Button";
import { Menu } from "@/kit/Menu";
import logo from "@/logo.svg";
import { useServer } from "@/state/live";
import { show, toggleTranscript } from "@/state/overlays";
import { useWorkspace } from "@/state/route";
import { THEMES } from "./actions";

export function TopBar() {
  const environment = useEnvironment().data;
  const workspace = useWorkspace();
  const waiting = useServer((state) => state.requests.length);
  const model = useServer((state) => state.model);
  const unusable = !model.current || model.missing;
  return (
    <header className="flex h-12 shrink-0 items-center gap-1 border-b pr-2 pl-3 md:pl-6">
      <img src={logo} alt="Prompt Objects" className="mr-1 size-6 md:mr-7" />
      <span title={environment?.path} className="truncate font-semibold max-md:hidden">
        {environment?.name}
      </span>
      <span aria-hidden className="pl-1.5 text-edge max-md:hidden">
        /
      </span>
      <Button
        look="quiet"
        icon={Layers}
        title="Switch workspace"
        className="min-w-0 shrink!"
        onClick={() => show("workspaces")}
      >
        <span className="max-w-40 truncate">{workspace}</span>
        <ChevronsUpDown />
      </Button>
      <div className="flex flex-1 justify-end md:justify-center">
        <button
          type="button"
          onClick={() => show("palette")}
          className="flex h-7 items-center gap-2 rounded-lg px-2 text-muted hover:border-edge lg:w-72 lg:border lg:bg-canvas lg:pr-1"
        >
          <Search />
          <span className="flex-1 text-left max-lg:sr-only">Jump to anything</span>
          <span className="max-lg:hidden">
            <Keys keys="mod+k" />
          </span>
        </button>
      </div>
      <Button look="quiet" title="Choose the model" onClick={() => show("models")}>
        {unusable ? <TriangleAlert className="text-warn" /> : <Cpu />}
        <span className="max-w-64 truncate font-mono text-xs max-md:sr-only">
          {model.missing ? `${model.missing} is missing` : (model.current ?? "No model")}
        </span>
      </Button>
      <Button look="quiet" icon={Inbox} onClick={() => show("inbox")}>
        <span className="max-md:sr-only">Inbox</span>
        {waiting > 0 && <Badge tone="warn">{waiting}</Badge>}
      </Button>
      <Menu items={THEMES}>
        <Button icon={SunMoon} label="Theme" />
      </Menu>
      <Button
        icon={MessagesSquare}
        label="Show or hide the Transcript"
        onClick={toggleTranscript}
      />
    </header>
  );
}
