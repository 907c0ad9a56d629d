import { type Api, api, data } from "@/api/client";
import { usePages } from "@/api/pages";
import { pinnedRevision } from "@/artifacts/queries";
import { Ago } from "@/kit/Ago";
import { Badge } from "@/kit/Badge";
import { Hint } from "@/kit/Empty";
import { Link, ObjectLink } from "@/kit/Link";
import { More } from "@/kit/More";
import { Facts, Scroll } from "@/kit/Pane";
import { Columns } from "@/kit/Split";
import { shortId } from "@/lib/format";
import { showTranscript } from "@/state/overlays";
import { go } from "@/state/route";
import { RunLink } from "../RunLink";

type Props = { artifact: Api["ArtifactHead"] };

const ID = "font-mono text-xs text-accent hover:underline";

export function Instruments({ artifact }: Props) {
  const { owner_po: object, owner_thread_id: thread, producing_run_id: run } = artifact;
  const provenance = (
    <Scroll className="p-3">
      <Facts
        of={{
          Owner: <ObjectLink name={object} />,
          Run: (
            <Link to={{ view: "debugger", object, thread, run }} className={ID}>
              {shortId(run)}
            </Link>
          ),
          Thread: (
            <Link
              to={{ object, thread, artifact: artifact.id, revision: pinnedRevision(artifact) }}
              onClick={() => showTranscript()}
              className={ID}
            >
              {shortId(thread)}
            </Link>
          ),
          Rendered: <Ago time={artifact.updated_at} />,
          "Live data": artifact.data_keys.join(", "),
        }}
      />
    </Scroll>
  );
  const panes = {
    Provenance: provenance,
    Revisions: <Revisions artifact={artifact} />,
    Actions: <Actions artifact={artifact} />,
  };
  return <Columns id="instruments" panes={panes} />;
}

const pageOf = (artifact_id: string, cursor?: string) => ({
  params: { path: { artifact_id }, query: { cursor } },
});

function Revisions({ artifact: { id, revision } }: Props) {
  const pages = usePages(
    ["artifact", id, "revisions"],
    (cursor) => data(api.GET("/api/artifacts/{artifact_id}/revisions", pageOf(id, cursor))),
    (page) => page.revisions,
  );
  return (
    <Scroll className="p-1.5">
      {pages.data?.map((each) => (
        <button
          key={each.revision}
          type="button"
          aria-current={each.revision === revision}
          onClick={() => go({ artifact: id, revision: pinnedRevision(each) })}
          className="row"
        >
          <span className="font-medium whitespace-nowrap">rev {each.revision}</span>
          <span className="flex-1 truncate text-muted">{each.owner_po}</span>
          {each.error && <Badge tone="bad">failed</Badge>}
          <Ago time={each.updated_at} />
        </button>
      ))}
      <More of={pages} />
    </Scroll>
  );
}

function Actions({ artifact: { id, owner_po } }: Props) {
  const pages = usePages(
    ["artifact", id, "actions"],
    (cursor) => data(api.GET("/api/artifacts/{artifact_id}/actions", pageOf(id, cursor))),
    (page) => page.actions,
  );
  return (
    <Scroll className="p-1.5">
      {pages.data?.map(({ run, revision, by_person }) => (
        <RunLink key={run.run_id} run={run}>
          From rev {revision}, {by_person ? "by a person" : "by itself"}
        </RunLink>
      ))}
      {pages.data?.length === 0 && (
        <Hint>What this artifact sends to {owner_po} is listed here.</Hint>
      )}
      <More of={pages} />
    </Scroll>
  );
}
