import { CodeXml, Trash2 } from "lucide-react";
import { useState } from "react";
import { useChange } from "@/api/changes";
import { type Api, api, data } from "@/api/client";
import { ArtifactTools, cockpitRoute } from "@/artifacts/ArtifactTools";
import { Frame } from "@/artifacts/Frame";
import { NoArtifacts } from "@/artifacts/NoArtifacts";
import { useArtifact } from "@/artifacts/useArtifact";
import { Badge } from "@/kit/Badge";
import { Button } from "@/kit/Button";
import { Code } from "@/kit/Code";
import { Confirm } from "@/kit/Confirm";
import { Loaded } from "@/kit/Loaded";
import { Pane, Scroll } from "@/kit/Pane";
import { Split } from "@/kit/Split";
import { useArtifacts } from "@/state/live";
import { go, useRoute } from "@/state/route";
import { Instruments } from "./Instruments";

export function Cockpit() {
  const all = useArtifacts();
  const { artifact, object } = useRoute();
  const id = artifact ?? (all.find((each) => each.owner_po === object) ?? all[0])?.id;
  return id ? <Chosen key={id} id={id} /> : <NoArtifacts />;
}

function Chosen({ id }: { id: string }) {
  const [revision, setRevision] = useState<number>();
  return (
    <Loaded query={useArtifact(id, revision)}>
      {(artifact) => (
        <Split vertical id="cockpit" sizes={[undefined, 210]}>
          <Stage artifact={artifact} />
          <Instruments artifact={artifact} onRevision={setRevision} />
        </Split>
      )}
    </Loaded>
  );
}

function Stage({ artifact }: { artifact: Api["ArtifactDetail"] }) {
  const all = useArtifacts();
  const [source, setSource] = useState(false);
  const isOld = artifact.revision !== artifact.revisions[0]?.revision;
  const params = { path: { artifact_id: artifact.id } };
  const remove = useChange(async () => {
    await data(api.DELETE("/api/artifacts/{artifact_id}", { params }));
    go({ artifact: undefined }, { replace: true });
  });
  const choices = all.some((each) => each.id === artifact.id) ? all : [artifact, ...all];
  const heading = (
    <>
      <select
        aria-label="Artifact"
        value={artifact.id}
        onChange={({ target }) => go(cockpitRoute(choices[target.selectedIndex] ?? artifact))}
        className="chooser"
      >
        {choices.map(({ id, title, mode, revision }) => (
          <option key={id} value={id}>
            {mode === "version" ? `${title} (${revision})` : title}
          </option>
        ))}
      </select>
      <Badge tone={isOld ? "warn" : "plain"}>
        rev {artifact.revision}
        {isOld && ", not the latest"}
      </Badge>
    </>
  );
  const tools = (
    <>
      <Button
        icon={CodeXml}
        label="Show the source"
        aria-pressed={source}
        onClick={() => setSource(!source)}
      />
      <ArtifactTools artifact={artifact} />
      <Confirm icon={Trash2} label="Delete the artifact" verb="Delete" run={remove.mutate}>
        {artifact.title} and its revisions go for good. Its object can render it again.
      </Confirm>
    </>
  );
  return (
    <Pane title="Stage" heading={heading} tools={tools}>
      {source ? (
        <Scroll className="p-3">
          <Code value={artifact.html} />
        </Scroll>
      ) : (
        <Frame artifact={artifact} />
      )}
    </Pane>
  );
}
