import { CodeXml, Trash2 } from "lucide-react";
import { useEffect, useState } from "react";
import { useChange } from "@/api/changes";
import { type Api, api, cache, data } from "@/api/client";
import { Revision } from "@/artifacts/ArtifactTitle";
import { ArtifactTools, cockpitRoute } from "@/artifacts/ArtifactTools";
import { Frame } from "@/artifacts/Frame";
import { NoArtifacts } from "@/artifacts/NoArtifacts";
import { pinnedRevision, useArtifactList, useLastOfEach } from "@/artifacts/queries";
import { dropTyped } from "@/artifacts/typed";
import { WithArtifact } from "@/artifacts/WithArtifact";
import { Button } from "@/kit/Button";
import { Code } from "@/kit/Code";
import { Confirm } from "@/kit/Confirm";
import { Loaded } from "@/kit/Loaded";
import { Pane, Scroll } from "@/kit/Pane";
import { Split } from "@/kit/Split";
import { go, useRoute, useWorkspace } from "@/state/route";
import { Instruments } from "./Instruments";

type Props = { artifact: Api["ArtifactDetail"] };

const showAnother = () => go({ artifact: undefined }, { replace: true });

export function Cockpit() {
  const { artifact, revision, object } = useRoute();
  const lasts = useLastOfEach();
  if (artifact) return <Chosen key={artifact} id={artifact} revision={revision} />;
  return (
    <Loaded query={lasts}>
      {(all) => {
        const newest = all.toSorted((a, b) => Date.parse(b.updated_at) - Date.parse(a.updated_at));
        const id = (all.find((each) => each.owner_po === object) ?? newest[0])?.id;
        return id ? <Chosen key={id} id={id} /> : <NoArtifacts />;
      }}
    </Loaded>
  );
}

function Chosen(named: { id: string; revision?: string }) {
  return (
    <WithArtifact {...named} instead={["Show another", showAnother]}>
      {(artifact) => (
        <Split vertical id="cockpit" sizes={[undefined, 210]}>
          <Stage artifact={artifact} />
          <Instruments artifact={artifact} />
        </Split>
      )}
    </WithArtifact>
  );
}

function Stage({ artifact }: Props) {
  const [source, setSource] = useState(false);
  const { id, workspace_session_id: workspace } = artifact;
  const revision = pinnedRevision(artifact);
  // A link may name an artifact of another workspace.
  const isAstray = useWorkspace() !== workspace;
  useEffect(() => {
    if (isAstray && useRoute.getState().artifact === id)
      go({ workspace, artifact: id, revision }, { replace: true });
  }, [isAstray, id, workspace, revision]);
  const remove = useChange(async (artifact_id: string) => {
    await data(api.DELETE("/api/artifacts/{artifact_id}", { params: { path: { artifact_id } } }));
    dropTyped(artifact_id);
    await cache.invalidateQueries({ queryKey: ["artifact", "by object"] });
    showAnother();
  });
  const heading = (
    <>
      <Chooser artifact={artifact} />
      <Revision artifact={artifact} />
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
      <Confirm
        icon={Trash2}
        label="Delete the artifact"
        verb="Delete"
        run={() => remove.mutate(id)}
      >
        {artifact.title} and its revisions go for good. Its object can render it again.
      </Confirm>
    </>
  );
  return (
    <Pane title="Stage" heading={heading} tools={tools}>
      {source && (
        <Scroll className="p-3">
          <Code value={artifact.html} />
        </Scroll>
      )}
      <div className={source ? "hidden" : "contents"}>
        <Frame artifact={artifact} />
      </div>
    </Pane>
  );
}

function Chooser({ artifact }: Props) {
  const list = useArtifactList();
  const all = list.data ?? [];
  const choices = all.some((each) => each.id === artifact.id) ? all : [artifact, ...all];
  function choose(select: HTMLSelectElement) {
    const chosen = choices[select.selectedIndex];
    if (chosen) go(cockpitRoute(chosen));
    else list.fetchNextPage();
  }
  return (
    <select
      aria-label="Artifact"
      value={artifact.id}
      onChange={({ target }) => choose(target)}
      className="chooser"
    >
      {choices.map(({ id, title, mode, revision }) => (
        <option key={id} value={id}>
          {mode === "version" ? `${title} (${revision})` : title}
        </option>
      ))}
      {list.hasNextPage && <option value="more">Add older ones to this list…</option>}
    </select>
  );
}
