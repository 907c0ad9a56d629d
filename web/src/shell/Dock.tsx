import { X } from "lucide-react";
import { ArtifactTitle } from "@/artifacts/ArtifactTitle";
import { ArtifactTools } from "@/artifacts/ArtifactTools";
import { Frame } from "@/artifacts/Frame";
import { WithArtifact } from "@/artifacts/WithArtifact";
import { Button } from "@/kit/Button";
import { Pane } from "@/kit/Pane";
import { Split } from "@/kit/Split";
import { dock } from "@/state/overlays";
import { useRoute } from "@/state/route";
import { Transcript } from "@/transcript/Transcript";

export function useDockContents() {
  return {
    // `ID`, or `ID.REVISION` for one that is not the latest.
    artifact: useRoute((route) => route.docked),
    // The Browser's Chat tab is the Transcript itself.
    transcript: useRoute((route) => route.view !== "browser" || route.tab !== "chat"),
  };
}

export function Dock({ artifact, transcript }: ReturnType<typeof useDockContents>) {
  return (
    <Split vertical id="dock" sizes={["45%", undefined]}>
      {artifact && <Docked key={artifact} name={artifact} />}
      {transcript && <Transcript docked />}
    </Split>
  );
}

function Docked({ name }: { name: string }) {
  const [id = "", revision] = name.split(".");
  const undock = () => dock(null);
  return (
    <WithArtifact id={id} revision={revision} instead={["Undock", undock]}>
      {(artifact) => (
        <Pane
          title="Docked artifact"
          heading={<ArtifactTitle artifact={artifact} />}
          tools={
            <>
              <ArtifactTools artifact={artifact} />
              <Button icon={X} label="Undock" onClick={undock} />
            </>
          }
        >
          <Frame artifact={artifact} />
        </Pane>
      )}
    </WithArtifact>
  );
}
