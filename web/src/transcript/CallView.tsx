import { ArrowUpRight, Send, Wrench } from "lucide-react";
import { Fragment } from "react";
import { useAnswerTools } from "@/feedback/AnswerTools";
import { Badge } from "@/kit/Badge";
import { Code } from "@/kit/Code";
import { Fold } from "@/kit/Fold";
import { Link } from "@/kit/Link";
import { Loaded } from "@/kit/Loaded";
import { Section } from "@/kit/Pane";
import { SettingsNamed } from "@/kit/SettingsNamed";
import { Status } from "@/kit/Status";
import { gist } from "@/lib/format";
import { EntryView } from "./EntryView";
import { type CallEntry, type EventOf, entriesOf, unsandboxedCommand } from "./entries";
import { blobAddress, Images } from "./Images";
import { Plan } from "./Plan";
import { Streaming } from "./Streaming";
import { useThreadEvents } from "./useThreadEvents";

export function CallView({ call }: { call: CallEntry }) {
  const delegates = call.children.length > 0;
  const Icon = delegates ? Send : Wrench;
  const command = unsandboxedCommand(call);
  const summary = (
    <>
      <Icon className={delegates ? "text-accent" : "text-muted"} />
      <span className="max-w-1/2 shrink-0 truncate font-mono text-xs font-medium">{call.name}</span>
      <span className="flex-1 truncate text-xs text-muted">{gist(command ?? call.arguments)}</span>
      {command && <Badge tone="warn">unsandboxed</Badge>}
      {call.result?.stub && <Badge tone="warn">Stub</Badge>}
      <Status brief of={call.result?.outcome ?? (call.abandoned ? "cancelled" : "running")} />
    </>
  );
  return (
    <Fold summary={summary}>
      {call.children.map((child) => (
        <Delegation key={child.child_run_id} child={child} />
      ))}
      {!delegates && <Arguments value={call.arguments} />}
      {call.result && (!delegates || call.result.capability_kind !== "object") && (
        <Result result={call.result} />
      )}
    </Fold>
  );
}

/** One block for each argument, so that long text is not shown as an escaped JSON string. */
export function Arguments({ value, title = "Arguments" }: { value: unknown; title?: string }) {
  const named = value && typeof value === "object" ? Object.entries(value) : [];
  return (
    <Section title={title}>
      {named.map(([name, each]) => (
        <div key={name}>
          <span className="font-mono text-xs text-muted">{name}</span>
          <Code value={each} />
        </div>
      ))}
      {!named.length && <Code value={value} />}
    </Section>
  );
}

export function Result({ result }: { result: EventOf<"call_finished"> }) {
  return (
    <Section title={result.stub ? "Stub: the call was not made" : "Result"}>
      <Code value={result.text} />
      {result.outcome !== "ok" && <SettingsNamed text={result.text} />}
      <Images images={result.images} />
      {result.full_text && (
        <a
          href={blobAddress(result.full_text)}
          target="_blank"
          rel="noreferrer"
          className="underline"
        >
          The model read a part. Open all of it
        </a>
      )}
    </Section>
  );
}

function Delegation({ child }: { child: EventOf<"delegated"> }) {
  const query = useThreadEvents(child.child_thread_id);
  const entries = entriesOf(query.data?.events ?? []);
  const toolsAfter = useAnswerTools(child.child_thread_id, entries, query.data?.events);
  return (
    <div className="space-y-1">
      <Link
        to={{ object: child.po_name, thread: child.child_thread_id }}
        className="flex items-center gap-1 py-1 text-xs font-medium text-accent hover:underline"
      >
        {query.data?.older ? "All of the thread" : "Thread"} of {child.po_name} <ArrowUpRight />
      </Link>
      <Plan object={child.po_name} thread={child.child_thread_id} />
      <Loaded query={query}>
        {() =>
          entries.map((entry) => (
            <Fragment key={entry.key}>
              <EntryView entry={entry} />
              {toolsAfter(entry)}
            </Fragment>
          ))
        }
      </Loaded>
      <Streaming run={child.child_run_id} />
    </div>
  );
}
