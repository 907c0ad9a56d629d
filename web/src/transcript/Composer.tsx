import { ArrowUp, CornerUpRight, Paperclip, Square, X } from "lucide-react";
import { type ReactNode, useRef } from "react";
import { useChange } from "@/api/changes";
import type { Api } from "@/api/client";
import { Alert } from "@/kit/Alert";
import { Button } from "@/kit/Button";
import { submitting } from "@/kit/Field";
import { useSeen } from "@/lib/hooks";
import { dropFile, keepFile } from "@/state/attachments";
import { draftOf } from "@/state/drafts";
import { useServer } from "@/state/live";
import { showTranscript } from "@/state/overlays";
import { respond } from "@/state/requests";
import { currentWorkspace, go, spellOut, useRoute, useWorkspace } from "@/state/route";
import { cancel, draftKey, NEW_THREAD, send } from "@/state/threads";
import { editMessage, type Ready, useMessage } from "@/state/useMessage";
import { filledIn, Misspelt, runCommand, useSlashMenu } from "./slashCommands";

export const focusComposer = () => document.getElementById("composer")?.focus();

/** Bring the composer up. A suggestion never takes the place of what a person has typed. */
export function writeMessage(suggestion?: { object: string; text: string }) {
  if (suggestion) {
    const { object, thread = NEW_THREAD } = useRoute.getState();
    const place = {
      object: suggestion.object,
      thread: object === suggestion.object ? thread : NEW_THREAD,
    };
    const key = draftKey(currentWorkspace(), place.object, place.thread);
    if (!draftOf(key)) editMessage(key, { text: suggestion.text });
    go(place, { replace: true });
  }
  showTranscript();
  setTimeout(focusComposer);
}

type Options = { steer?: boolean; verbatim?: boolean; answers?: Api["Request"] };

/** It writes in the thread that is shown. `note` says what is unusual about that thread. */
export function Composer({
  object,
  thread,
  note,
}: {
  object: string;
  thread: string;
  note?: string;
}) {
  const workspace = useWorkspace();
  const run = useServer((state) => state.runs.find((each) => each.thread_id === thread));
  const chooser = useRef<HTMLInputElement>(null);
  const stop = useChange(cancel);
  // The next message's run starts as this one stops, and a second click must not stop it too.
  const stopSeen = useSeen(run?.run_id ?? "") || !stop.variables;

  async function deliver(message: Ready, { steer, verbatim, answers }: Options = {}) {
    // The button that was pressed goes with the draft, and the next letters would be shortcuts.
    focusComposer();
    if (answers) return respond(answers, message.text);
    const { text, ...rest } = verbatim ? message : await filledIn(message);
    const names = message.files.map((file) => file.name).join(", ");
    return send({ ...rest, text: text.trim() ? text : names, to: object, thread, steer });
  }

  const { draft, ready, error, edit, submit } = useMessage(
    draftKey(workspace, object, thread),
    deliver,
    (sent) => draftKey(workspace, object, thread === NEW_THREAD ? sent.thread_id : thread),
  );
  const slash = useSlashMenu(draft.text, (text) => edit({ text }));
  const attach = (files: FileList | null) =>
    edit({ files: [...draft.files, ...[...(files ?? [])].map(keepFile)] });
  const [request, ...others] = run?.requests ?? [];
  const isAnswer =
    request &&
    !others.length &&
    request.kind !== "confirm_action" &&
    !request.secret &&
    !draft.files.length;

  return (
    <form
      onSubmit={submitting(() => (runCommand(draft.text) ? edit({ text: "" }) : submit()))}
      // From the first key, no thread that starts elsewhere takes this one's place.
      onInput={() => useRoute.getState().thread || spellOut({ object, thread })}
      className="space-y-2 p-3 pt-1"
    >
      <Alert>{error?.message}</Alert>
      {error instanceof Misspelt && (
        <Button onClick={() => submit({ verbatim: true })}>Send it as text</Button>
      )}
      {ready && request ? (
        <Note
          text={`${request.po_name} waits for you above. A message would be queued behind that.`}
        >
          {isAnswer && (
            <Button onClick={() => submit({ answers: request })}>Send as the answer</Button>
          )}
        </Note>
      ) : (
        note && <Note text={note} />
      )}
      <div className="rounded-xl border bg-surface shadow-card focus-within:border-accent">
        {slash.menu}
        <textarea
          {...slash.field}
          id="composer"
          aria-label="Message"
          placeholder={`Message ${object}`}
          rows={1}
          value={draft.text}
          onChange={(event) => edit({ text: event.target.value })}
          onPaste={({ clipboardData: { files } }) => files.length && attach(files)}
          onDrop={(event) => {
            if (!event.dataTransfer.files.length) return;
            event.preventDefault();
            attach(event.dataTransfer.files);
          }}
          onKeyDown={(event) => {
            if (slash.takes(event)) return;
            if (event.key === "Escape") event.currentTarget.blur();
            if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
            event.preventDefault();
            // A held Enter may have answered a request, which hands the focus to this box.
            if (!event.repeat) event.currentTarget.form?.requestSubmit();
          }}
          className="block field-sizing-content max-h-48 w-full resize-none px-3 pt-2.5 pb-1 outline-none"
        />
        <div className="flex items-end gap-1 p-1.5 pt-0">
          <input
            ref={chooser}
            type="file"
            multiple
            hidden
            onChange={({ target }) => {
              attach(target.files);
              target.value = "";
            }}
          />
          <Button icon={Paperclip} label="Attach files" onClick={() => chooser.current?.click()} />
          <div className="flex min-w-0 flex-1 flex-wrap gap-1">
            {draft.files.map((file) => (
              <Button
                key={file.key}
                aria-label={`Remove ${file.name}`}
                className="max-w-full text-xs"
                onClick={() => {
                  edit({ files: draft.files.filter((each) => each !== file) });
                  dropFile(file);
                }}
              >
                <span className="truncate">{file.name}</span> <X />
              </Button>
            ))}
          </div>
          {run && ready && (
            <Button
              icon={CornerUpRight}
              title="The run reads it at its next step. Send waits for the run to end."
              onClick={() => submit({ steer: true })}
            >
              Steer
            </Button>
          )}
          {run && (
            <Button icon={Square} disabled={!stopSeen} onClick={() => stop.mutate(run.run_id)}>
              Stop
            </Button>
          )}
          <Button type="submit" look="primary" icon={ArrowUp} label="Send" disabled={!ready} />
        </div>
      </div>
    </form>
  );
}

function Note({ text, children }: { text: string; children?: ReactNode }) {
  return (
    <div role="note" className="flex items-center gap-2 px-1 text-xs text-muted">
      <span className="flex-1">{text}</span>
      {children}
    </div>
  );
}
