import { useQuery } from "@tanstack/react-query";
import type { KeyboardEvent } from "react";
import { useSubmit } from "@/api/changes";
import { type Api, api, cache, data } from "@/api/client";
import { Dialog } from "@/kit/Dialog";
import { Form, Submit, submitting, TextField } from "@/kit/Field";
import { Loaded } from "@/kit/Loaded";
import { Facts } from "@/kit/Pane";
import { keepDraft } from "@/state/drafts";
import { hide, useOverlays } from "@/state/overlays";
import { parseArguments } from "@/transcript/entries";
import { feedbackQuery, give, lastAnswer } from "./requests";

/** For the run whose button opened it, or else for the last answer in the chosen thread. */
export function CorrectDialog() {
  const run_id = useOverlays((overlays) => overlays.about);
  const chosen = useQuery({
    queryKey: ["corrected run", run_id],
    queryFn: async () => {
      const run = await (run_id
        ? data(api.GET("/api/runs/{run_id}", { params: { path: { run_id } } }))
        : lastAnswer());
      const feedback = await cache.fetchQuery(feedbackQuery(run.thread_id));
      return { run, earlier: feedback.find((each) => each.run_id === run.run_id)?.answer };
    },
    // Read once, so that a newer answer does not take its place.
    gcTime: 0,
    staleTime: "static",
  });
  return (
    <Dialog title="Give the right answer" onClose={hide}>
      <Loaded query={chosen}>{(found) => <Correction {...found} />}</Loaded>
    </Dialog>
  );
}

/** The fields of a structured answer as text. Any other answer has none. */
function fieldsOf(value: unknown): Record<string, string> {
  if (!value || typeof value !== "object" || Array.isArray(value)) return {};
  const text = (each: unknown) => (typeof each === "string" ? each : JSON.stringify(each));
  return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, text(each)]));
}

/** As in the message box, Enter sends and Shift-Enter breaks the line. */
function sendOnEnter(event: KeyboardEvent<HTMLElement>) {
  if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
  event.preventDefault();
  event.currentTarget.closest("form")?.requestSubmit();
}

function Correction({ run, earlier }: { run: Api["Run"]; earlier?: string | null }) {
  // With the thread and the workspace in its key, the draft is erased with them.
  const draft = `correction ${JSON.stringify(run.workspace_session_id)} ${run.thread_id} ${run.run_id}`;
  const said = fieldsOf(run.output);
  const names = Object.keys(said);
  const shown = { ...said, ...fieldsOf(parseArguments(earlier ?? "")) };
  const correct = useSubmit(
    async (answer: string) => {
      if (!answer) throw new Error("Change what was wrong first.");
      await give(run, { answer });
    },
    {
      onSuccess: () => {
        keepDraft(draft);
        hide();
      },
    },
  );
  const submit = submitting((field) => {
    if (!names.length) return correct.mutate(field("answer").trim());
    // A form gives its line breaks as CRLF.
    const typed = names.map((name) => [name, field(name).replaceAll("\r\n", "\n")] as const);
    const changed = typed.filter(([name, text]) => text !== said[name]);
    correct.mutate(changed.length ? JSON.stringify(Object.fromEntries(changed)) : "");
  });
  const box = { className: "field field-sizing-content max-h-48", onKeyDown: sendOnEnter };
  return (
    <Form draft={draft} onSubmit={submit}>
      <Facts
        of={{
          Message: <span className="line-clamp-3">{run.summary}</span>,
          Answer: !names.length && <span className="line-clamp-3">{run.response}</span>,
        }}
      />
      {names.map((name, index) => (
        <TextField
          key={name}
          label={name}
          name={name}
          rows={1}
          autoFocus={!index}
          defaultValue={shown[name]}
          {...box}
        />
      ))}
      {!names.length && (
        <TextField
          label="The right answer"
          name="answer"
          autoFocus
          defaultValue={earlier ?? ""}
          {...box}
        />
      )}
      <p className="text-muted">
        {names.length > 0 && "Change the fields that were wrong. "}
        The conversation is committed as a case of {run.po_name}, with this answer.
      </p>
      <Submit of={correct}>Save</Submit>
    </Form>
  );
}
