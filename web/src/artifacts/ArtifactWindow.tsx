import { useQuery } from "@tanstack/react-query";
import { type Api, api, data } from "@/api/client";
import { Alert } from "@/kit/Alert";
import { Pane } from "@/kit/Pane";
import { Status } from "@/kit/Status";
import { useServer } from "@/state/live";
import { href, useRoute } from "@/state/route";
import { runRoute } from "@/state/threads";
import { ArtifactTitle } from "./ArtifactTitle";
import { Frame } from "./Frame";
import { WithArtifact } from "./WithArtifact";

/** The whole page of a popped-out artifact. It has its own socket, so it outlives its opener. */
export function ArtifactWindow() {
  const { artifact: id = "none", revision } = useRoute();
  return (
    <main className="min-h-0 flex-1">
      <WithArtifact key={id} id={id} revision={revision}>
        {(artifact) => <Shown artifact={artifact} />}
      </WithArtifact>
    </main>
  );
}

/** There is no Transcript here, so it says how the thread's last run is doing. */
function Shown({ artifact }: { artifact: Api["ArtifactHead"] }) {
  const query = { thread_id: artifact.owner_thread_id, count: 1 };
  const last = useQuery({
    queryKey: ["runs", "last", query],
    queryFn: () => data(api.GET("/api/runs", { params: { query } })),
  }).data?.runs[0];
  const live = useServer(({ runs }) => runs.find((run) => run.thread_id === query.thread_id));
  const run = live ?? last;
  const tools = run && (
    <a
      href={href(runRoute(run), { view: "floor" })}
      target="_blank"
      rel="noreferrer"
      title="Open the thread"
      className="flex items-center gap-2 pr-1.5 text-muted hover:text-ink"
    >
      {run.po_name} <Status of={run.status} />
    </a>
  );
  return (
    <Pane title="Artifact" heading={<ArtifactTitle artifact={artifact} />} tools={tools}>
      <Frame artifact={artifact} />
      {run?.status === "failed" && (
        <div className="border-t p-1.5 text-xs">
          <Alert>{run.error?.message}</Alert>
        </div>
      )}
    </Pane>
  );
}
