import type { Api } from "@/api/client";
import { Link } from "@/kit/Link";
import { dollars, plural } from "@/lib/format";
import { runRoute } from "@/state/threads";
import { Timeline } from "./Timeline";

type Props = { original: Api["Timeline"]; fork: Api["Timeline"]; run: string; chosen?: number };

/** A fork beside the tree that it left. A step of either can be chosen. */
export function SideBySide({ original, fork, ...shown }: Props) {
  return (
    <div className="grid min-h-0 flex-1 grid-cols-2 divide-x">
      <Side title="Original" timeline={original} {...shown} />
      <Side title={`Fork from step ${fork.settings.fork?.step}`} timeline={fork} {...shown} />
    </div>
  );
}

type SideProps = { title: string; timeline: Api["Timeline"]; run: string; chosen?: number };

function Side({ title, timeline, ...shown }: SideProps) {
  const root = timeline.runs.find((run) => run.run_id === timeline.root_run_id) as Api["Run"];
  return (
    <section aria-label={title} className="flex min-w-0 flex-col">
      <div className="flex justify-between gap-2 border-b px-3 py-1.5 text-xs">
        <Link
          to={{ workspace: root.workspace_session_id, ...runRoute(root) }}
          className="shrink-0 font-semibold hover:underline"
        >
          {title}
        </Link>
        <span className="truncate text-muted">
          {`${plural(root.usage.calls ?? 0, "model call")} · ${dollars(root.usage.cost_usd)}`}
        </span>
      </div>
      <Timeline key={root.run_id} timeline={timeline} {...shown} />
      <p className="max-h-20 shrink-0 overflow-y-auto border-t px-3 py-1.5 whitespace-pre-wrap wrap-anywhere empty:hidden">
        {root.response ?? root.error?.message}
      </p>
    </section>
  );
}
