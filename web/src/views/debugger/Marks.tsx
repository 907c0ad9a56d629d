import type { Api } from "@/api/client";
import { useTimeline } from "@/api/queries";
import { Link } from "@/kit/Link";
import { Section } from "@/kit/Pane";

/** Where the outside text and the private data in a step's thread came from. */
export function Marks({ mark }: { mark: Api["Mark"] }) {
  const kinds = { "Has read outside text": mark.outside, "Holds private data": mark.private };
  return Object.entries(kinds).map(
    ([title, sources]) =>
      sources.length > 0 && (
        <Section key={title} title={title}>
          <ul className="font-mono text-xs wrap-anywhere">
            {sources.map((source) => (
              <li key={source.what}>
                <Source source={source} />
              </li>
            ))}
          </ul>
        </Section>
      ),
  );
}

/** It may be in another tree: a mark also comes with shared data, a file or a fork. */
function Source({ source: { what, run_id, call_id } }: { source: Api["MarkSource"] }) {
  const steps = useTimeline(run_id ?? undefined).data?.steps;
  const step = steps?.find((each) => each.run_id === run_id && each.call_id === call_id);
  if (!step) return what;
  return (
    <Link
      to={{ view: "debugger", run: step.run_id, step: String(step.id) }}
      className="text-accent hover:underline"
    >
      {what}
    </Link>
  );
}
