import type { Api } from "@/api/client";
import { VerdictView } from "@/cases/CaseView";
import { Alert } from "@/kit/Alert";
import { Code, Diff } from "@/kit/Code";
import { Link } from "@/kit/Link";
import { Section } from "@/kit/Pane";
import { Arguments, Result } from "@/transcript/CallView";
import { parseArguments } from "@/transcript/entries";
import { Images } from "@/transcript/Images";

export function Verbatim({ title, value }: { title: string; value: unknown }) {
  return (
    <Section title={title}>
      <Code value={value} />
    </Section>
  );
}

function Unfinished({ text }: { text?: string }) {
  return text && <Verbatim title="Reply, as far as it came" value={text} />;
}

/** One event of a step, in full. */
export function Happening({ event }: { event: Api["Recorded"]["event"] }) {
  switch (event.kind) {
    case "run_queued":
    case "steered":
      return (
        <>
          <Verbatim title="Message" value={event.content} />
          <Images images={event.images} />
        </>
      );
    case "model_replied":
      return event.parts.map((part, index) => {
        if (part.kind === "call")
          return (
            <Arguments
              key={part.id}
              title={`Calls ${part.name}`}
              value={parseArguments(part.arguments)}
            />
          );
        const title = part.kind === "text" ? "Reply" : "Reasoning";
        // biome-ignore lint/suspicious/noArrayIndexKey: parts have no other identity
        return <Verbatim key={index} title={title} value={part.text} />;
      });
    case "model_failed":
      return (
        <>
          <Unfinished text={event.partial} />
          <Alert>{event.error.message}</Alert>
          {event.fallback && <Alert warning>{`The run fell back to ${event.fallback}.`}</Alert>}
        </>
      );
    case "model_silent":
      return <Alert warning>{event.message}</Alert>;
    case "cut_off":
      return <Alert warning>The process stopped during this step.</Alert>;
    case "compacted":
      return <Verbatim title="Summary" value={event.summary} />;
    case "call_started":
      return !event.resumed && <Arguments value={event.arguments} />;
    case "call_finished":
      return <Result result={event} />;
    case "asked":
      return (
        <Section title="Asked a person">
          <Code value={event.question.question} />
          {event.question.detail && <Diff text={event.question.detail} />}
        </Section>
      );
    case "answered":
      return <Verbatim title="Their answer" value={event.response} />;
    case "data_changed":
      return (
        <Verbatim
          title={event.deleted ? "Deleted" : "Wrote"}
          value={event.deleted ? event.key : { [event.key]: event.value }}
        />
      );
    case "change_checked":
      return (
        <Section title={`Cases: ${event.verdict.passed} passed`}>
          <VerdictView verdict={event.verdict} />
        </Section>
      );
    case "change_intended":
      return event.change.edits.map((edit) => (
        <Section key={edit.path} title="Changed a definition">
          <p className="font-mono text-xs">{edit.path}</p>
          <Code value={edit.new ?? "(deleted)"} />
        </Section>
      ));
    case "artifact_rendered":
      return (
        <Section title="Rendered">
          <Link
            to={{ view: "cockpit", artifact: event.artifact_id }}
            className="text-accent hover:underline"
          >
            {event.title}, rev {event.revision}
          </Link>
        </Section>
      );
    case "run_ended":
      return (
        <>
          <Unfinished text={event.partial} />
          <Alert>{event.error?.message}</Alert>
          {event.status === "cancelled" && <p className="text-muted">The run was cancelled.</p>}
          {event.response !== null && <Verbatim title="Answer" value={event.response} />}
        </>
      );
  }
}
