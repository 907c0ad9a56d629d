import { useArtifact } from "@/artifacts/useArtifact";
import { Loaded } from "@/kit/Loaded";
import { Pane } from "@/kit/Pane";
import { Status } from "@/kit/Status";
import { useObject } from "@/state/live";
import { useRoute } from "@/state/route";
import { ArtifactTitle } from "./ArtifactTitle";
import { Frame } from "./Frame";

/** The whole page of a popped-out artifact. It has its own socket, so it outlives its opener. */
export function ArtifactWindow() {
  const query = useArtifact(useRoute((route) => route.artifact));
  const owner = useObject(query.data?.owner_po);
  const tools = owner && (
    <span className="flex items-center gap-2 pr-1.5 text-muted">
      {owner.name} <Status of={owner.status} />
    </span>
  );
  return (
    <main className="min-h-0 flex-1">
      <Loaded query={query}>
        {(artifact) => (
          <Pane title="Artifact" heading={<ArtifactTitle artifact={artifact} />} tools={tools}>
            <Frame artifact={artifact} />
          </Pane>
        )}
      </Loaded>
    </main>
  );
}
