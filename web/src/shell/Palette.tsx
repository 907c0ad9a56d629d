import { AppWindow, Box } from "lucide-react";
import { cockpitRoute } from "@/artifacts/ArtifactTools";
import { useArtifactList } from "@/artifacts/queries";
import { Keys } from "@/kit/Badge";
import type { MenuItem } from "@/kit/Menu";
import { Choice, Choices, Picker } from "@/kit/Picker";
import { useServer } from "@/state/live";
import { hide } from "@/state/overlays";
import { usePreferences } from "@/state/preferences";
import { go } from "@/state/route";
import { ACTIONS } from "./actions";

const RECENT_KEPT = 4;

type Item = MenuItem & { detail?: string };

export function Palette() {
  const recent = usePreferences((preferences) => preferences.recent);
  const objects: Item[] = useServer((state) => state.objects).map(({ name, description }) => ({
    title: name,
    detail: description,
    icon: Box,
    run: () => go({ view: "browser", object: name }),
  }));
  const artifacts: Item[] = (useArtifactList().data ?? []).map((artifact) => ({
    title: artifact.title,
    detail: artifact.owner_po,
    icon: AppWindow,
    run: () => go(cockpitRoute(artifact)),
  }));
  const all: Item[] = [...ACTIONS, ...objects, ...artifacts];
  const others = (items: Item[]) => items.filter((item) => !recent.includes(item.title));
  const groups = {
    Recent: recent.flatMap((title) => all.filter((item) => item.title === title)),
    Commands: others(ACTIONS.filter((action) => action.keys !== "mod+k")),
    Objects: others(objects),
    Artifacts: others(artifacts),
  };

  function choose({ title, run }: Item) {
    usePreferences.setState({ recent: [...new Set([title, ...recent])].slice(0, RECENT_KEPT) });
    hide();
    run();
  }

  return (
    <Picker title="Command palette" placeholder="A command, object or artifact" onClose={hide}>
      {Object.entries(groups).map(
        ([heading, items]) =>
          items.length > 0 && (
            <Choices key={heading} heading={heading}>
              {items.map((item) => {
                const value = `${item.title} ${item.detail ?? ""}`;
                return (
                  <Choice key={value} value={value} icon={item.icon} onSelect={() => choose(item)}>
                    <span className="truncate">{item.title}</span>
                    <span className="w-0 flex-1 truncate text-xs text-muted">{item.detail}</span>
                    {item.keys && <Keys keys={item.keys} />}
                  </Choice>
                );
              })}
            </Choices>
          ),
      )}
    </Picker>
  );
}
