import type { Api } from "@/api/client";
import { Ago } from "@/kit/Ago";
import { Badge } from "@/kit/Badge";
import { Hint } from "@/kit/Empty";
import { Link, ObjectLink } from "@/kit/Link";
import { Facts, Scroll } from "@/kit/Pane";
import { Columns } from "@/kit/Split";
import { shortId } from "@/lib/format";
import { showTranscript } from "@/state/overlays";
import { RunLink } from "../RunLink";

type Props = { artifact: Api["ArtifactDetail"]; onRevision: (revision?: number) => void };

const ID = "font-mono text-xs text-accent hover:underline";

export function Instruments({ artifact, onRevision }: Props) {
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
              to={{ object, thread, artifact: artifact.id }}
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
  const revisions = (
    <Scroll className="p-1.5">
      {artifact.revisions.map(({ revision, owner_po, error, updated_at }, index) => (
        <button
          key={revision}
          type="button"
          aria-current={revision === artifact.revision}
          onClick={() => onRevision(index ? revision : undefined)}
          className="row"
        >
          <span className="font-medium whitespace-nowrap">rev {revision}</span>
          <span className="flex-1 truncate text-muted">{owner_po}</span>
          {error && <Badge tone="bad">failed</Badge>}
          <Ago time={updated_at} />
        </button>
      ))}
    </Scroll>
  );
  const actions = (
    <Scroll className="p-1.5">
      {artifact.actions.map(({ run, revision, by_person }) => (
        <RunLink key={run.run_id} run={run}>
          From rev {revision}, {by_person ? "by a person" : "by itself"}
        </RunLink>
      ))}
      {!artifact.actions.length && (
        <Hint>What this artifact sends to {object} is listed here.</Hint>
      )}
    </Scroll>
  );
  return (
    <Columns
      id="instruments"
      panes={{ Provenance: provenance, Revisions: revisions, Actions: actions }}
    />
  );
}
