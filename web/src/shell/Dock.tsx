import { X } from "lucide-react";
import { ArtifactTitle } from "@/artifacts/ArtifactTitle";
import { ArtifactTools } from "@/artifacts/ArtifactTools";
import { Frame } from "@/artifacts/Frame";
import { Button } from "@/kit/Button";
import { Pane } from "@/kit/Pane";
import { Split } from "@/kit/Split";
import { useArtifacts } from "@/state/live";
import { dock } from "@/state/overlays";
import { useRoute } from "@/state/route";
import { Transcript } from "@/transcript/Transcript";

export function useDockContents() {
  const docked = useRoute((route) => route.docked);
  return {
    artifact: useArtifacts().find((artifact) => artifact.id === docked),
    // The Browser's Chat tab is the Transcript itself.
    transcript: useRoute((route) => route.view !== "browser" || route.tab !== "chat"),
  };
}

export function Dock({ artifact, transcript }: ReturnType<typeof useDockContents>) {
  return (
    <Split vertical id="dock" sizes={["45%", undefined]}>
      {artifact && (
        <Pane
          title="Docked artifact"
          heading={<ArtifactTitle artifact={artifact} />}
          tools={
            <>
              <ArtifactTools artifact={artifact} />
              <Button icon={X} label="Undock" onClick={() => dock(null)} />
            </>
          }
        >
          <Frame artifact={artifact} />
        </Pane>
      )}
      {transcript && <Transcript docked />}
    </Split>
  );
}
