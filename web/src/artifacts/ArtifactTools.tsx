import { ExternalLink, Maximize2, PanelRight } from "lucide-react";
import type { Api } from "@/api/client";
import { Button } from "@/kit/Button";
import { dock } from "@/state/overlays";
import { go, href, useRoute } from "@/state/route";

export const cockpitRoute = (artifact: Api["ArtifactHead"]) => ({
  view: "cockpit" as const,
  object: artifact.owner_po,
  thread: artifact.owner_thread_id,
  artifact: artifact.id,
});

/** The other places where an artifact can be shown. */
export function ArtifactTools({ artifact }: { artifact: Api["ArtifactHead"] }) {
  const inCockpit = useRoute((route) => route.view === "cockpit");
  const docked = useRoute((route) => route.docked === artifact.id);
  const popOut = () =>
    open(href({ artifact: artifact.id }, { view: "window" }), artifact.id, "width=840,height=640");
  return (
    <>
      {!docked && <Button icon={PanelRight} label="Dock" onClick={() => dock(artifact.id)} />}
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
