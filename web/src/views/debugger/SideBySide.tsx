import type { Api } from "@/api/client";
import { Link } from "@/kit/Link";
import { Tabs } from "@/kit/Tabs";
import { Worded } from "@/kit/Worded";
import { usePhone } from "@/lib/hooks";
import { runRoute } from "@/state/threads";
import { Totals } from "./Heading";
import { rootOf } from "./rows";
import { Timeline } from "./Timeline";

type Props = { original: Api["Timeline"]; fork: Api["Timeline"]; run: string; chosen?: number };

/** A fork beside the tree that it left. A step of either can be chosen. On a phone they are tabs. */
export function SideBySide({ original, fork, ...shown }: Props) {
  const at = fork.settings.fork?.step;
  const left = <Side title="Original" timeline={original} opensAt={at} {...shown} />;
  const right = <Side title={`Fork from step ${at}`} timeline={fork} {...shown} />;
  if (usePhone()) return <Tabs tabs={{ Fork: right, Original: left }} />;
  return (
    <div className="grid min-h-0 flex-1 grid-cols-2 divide-x">
      {left}
      {right}
    </div>
  );
}

type SideProps = {
  title: string;
  timeline: Api["Timeline"];
  run: string;
  chosen?: number;
  opensAt?: number;
};

function Side({ title, timeline, ...shown }: SideProps) {
  const root = rootOf(timeline);
  return (
    <section aria-label={title} className="flex min-h-0 min-w-0 flex-1 flex-col">
      <div className="flex flex-wrap justify-between gap-x-2 border-b px-3 py-1.5 text-xs">
        <Link to={runRoute(root)} className="font-semibold hover:underline">
          {title}
        </Link>
        <Totals root={root} />
      </div>
      <Timeline timeline={timeline} {...shown} />
      <p className="max-h-20 shrink-0 overflow-y-auto border-t px-3 py-1.5 whitespace-pre-wrap wrap-anywhere empty:hidden">
        {root.response ?? <Worded text={root.error?.message ?? ""} />}
      </p>
    </section>
  );
}
