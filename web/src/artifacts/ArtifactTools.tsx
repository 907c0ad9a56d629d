import { ExternalLink, Maximize2, PanelRight } from "lucide-react";
import type { Api } from "@/api/client";
import { Button } from "@/kit/Button";
import { dock } from "@/state/overlays";
import { go, href, useRoute } from "@/state/route";
import { pinnedRevision } from "./queries";

const routeOf = (artifact: Api["ArtifactHead"]) => ({
  artifact: artifact.id,
  revision: pinnedRevision(artifact),
});

export const cockpitRoute = (artifact: Api["ArtifactHead"]) => ({
  ...routeOf(artifact),
  view: "cockpit" as const,
  object: artifact.owner_po,
  thread: artifact.owner_thread_id,
});

/** The other places where this revision can be shown. */
export function ArtifactTools({ artifact }: { artifact: Api["ArtifactHead"] }) {
  const name = [artifact.id, pinnedRevision(artifact)].filter(Boolean).join(".");
  const inCockpit = useRoute((route) => route.view === "cockpit");
  const docked = useRoute((route) => route.docked === name);
  const popOut = () =>
    open(href(routeOf(artifact), { view: "window" }), name, "width=840,height=640");
  return (
    <>
      {!docked && <Button icon={PanelRight} label="Dock" onClick={() => dock(name)} />}
      <Button icon={ExternalLink} label="Pop out" onClick={popOut} />
      {!inCockpit && (
        <Button
          icon={Maximize2}
          label="Open in the Cockpit"
          onClick={() => go(cockpitRoute(artifact))}
        />
      )}
    </>
  );
}
