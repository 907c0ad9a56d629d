import { Pencil, Play, Trash2 } from "lucide-react";
import { useEffect, useRef } from "react";
import type { Api } from "@/api/client";
import { Ago } from "@/kit/Ago";
import { Badge } from "@/kit/Badge";
import { Button } from "@/kit/Button";
import { Code } from "@/kit/Code";
import { Fold } from "@/kit/Fold";
import { Section } from "@/kit/Pane";
import { Status } from "@/kit/Status";
import { dollars, duration, shortId } from "@/lib/format";
import { useRoute } from "@/state/route";
import { Evidence, Outcome } from "./CaseView";

type Props = {
  listed: Api["ListedCase"];
  list: Api["CaseList"];
  onRun: () => void;
  onEdit: () => void;
  onDelete: () => void;
};

/** Why a result may no longer hold, if it may not. */
export function outdated(
  kept: Api["KeptResult"],
  listed: Api["ListedCase"],
  list: Api["CaseList"],
) {
  if (kept.object_version !== list.object_version) return "Older version";
  return kept.case_version === listed.version ? undefined : "Case changed since";
}

export function CaseRow({ listed, list, onRun, onEdit, onDelete }: Props) {
  const { id, name, path, text, running } = listed;
  const [last, ...earlier] = listed.results;
  const isChosen = useRoute((route) => route.case === id);
  const row = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (isChosen) row.current?.scrollIntoView({ block: "nearest" });
  }, [isChosen]);

  const age = (kept: Api["KeptResult"]) => {
    const why = outdated(kept, listed, list);
    return (
      <>
        {why && <Badge tone="warn">{why}</Badge>}
        <Ago time={kept.at} />
      </>
    );
  };
  const summary = (
    <>
      {running ? (
        <Status of="running" />
      ) : last ? (
        <Outcome of={last.result.status} />
      ) : (
        <Badge>not run</Badge>
      )}
      <span className="flex min-w-0 flex-1 flex-wrap items-center justify-between gap-x-2">
        <span className="truncate font-medium">{name}</span>
        {last && !running && <span className="flex items-center gap-2">{age(last)}</span>}
      </span>
    </>
  );
  return (
    <div ref={row} className="grid grid-cols-[1fr_auto] items-start">
      <Fold key={String(isChosen)} open={isChosen} summary={summary}>
        {last && <Result kept={last} />}
        {earlier.length > 0 && (
          <Section title="Earlier results">
            {earlier.map((kept) => (
              <Fold
                key={kept.id}
                summary={
                  <>
                    <Outcome of={kept.result.status} />
                    <span className="w-0 flex-1 truncate text-muted">{kept.result.model}</span>
                    {age(kept)}
                  </>
                }
              >
                <Result kept={kept} />
              </Fold>
            ))}
          </Section>
        )}
        {text && <Code value={text.trimEnd()} />}
        <div className="flex items-center gap-2">
          <Button icon={Pencil} onClick={onEdit}>
            {text ? "Edit" : "Edit its file"}
          </Button>
          <code className="w-0 flex-1 truncate text-xs text-muted">{path}</code>
          {text && <Button icon={Trash2} label={`Delete ${name}`} onClick={onDelete} />}
        </div>
      </Fold>
      <Button icon={Play} label={`Run ${name}`} disabled={list.running} onClick={onRun} />
    </div>
  );
}

function Result({
  kept: { result, at, passed, tries, object_version },
}: {
  kept: Api["KeptResult"];
}) {
  const cost = result.usage?.cost_usd;
  const facts = [
    result.model,
    new Date(at).toLocaleString(),
    `version ${shortId(object_version)}`,
    tries > 1 && `${passed} of ${tries} tries passed`,
    duration((result.seconds ?? 0) * 1000),
    cost && dollars(cost),
  ];
  return (
    <>
      <Evidence result={result} />
      <p className="text-xs text-muted wrap-anywhere">{facts.filter(Boolean).join(" · ")}</p>
    </>
  );
}
