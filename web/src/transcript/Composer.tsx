import { useMutation } from "@tanstack/react-query";
import { ArrowUp, CornerUpRight, Paperclip, Square, X } from "lucide-react";
import { useRef } from "react";
import { create } from "zustand";
import { useChange } from "@/api/changes";
import { Alert } from "@/kit/Alert";
import { Button } from "@/kit/Button";
import { submitting } from "@/kit/Field";
import { useServer } from "@/state/live";
import { showTranscript } from "@/state/overlays";
import { cancel, send } from "@/state/threads";
import { filledIn, useSlashMenu } from "./slashCommands";

/** A draft keeps its id until it is edited, so sending it again after a lost reply runs it once. */
type Draft = { text: string; files: File[]; id?: string };

const BLANK: Draft = { text: "", files: [] };
const useDrafts = create<Record<string, Draft>>(() => ({}));

/** Bring the composer up. A suggestion never takes the place of what a person has typed. */
export function writeMessage(suggestion?: { object: string; text: string }) {
  if (suggestion && !useDrafts.getState()[suggestion.object]?.text) {
    useDrafts.setState({ [suggestion.object]: { ...BLANK, text: suggestion.text } });
  }
  showTranscript();
  setTimeout(() => document.getElementById("composer")?.focus());
}

type Props = { object: string; continued?: string; shown?: string };

export function Composer({ object, continued, shown }: Props) {
  const draft = useDrafts((drafts) => (Object.hasOwn(drafts, object) && drafts[object]) || BLANK);
  const running = useServer((state) => state.runs.find((run) => run.thread_id === shown)?.run_id);
  const chooser = useRef<HTMLInputElement>(null);
  const stop = useChange(cancel);

  function edit(change: Partial<Draft>) {
    const id = `web-${crypto.getRandomValues(new Uint32Array(3)).join("-")}`;
    useDrafts.setState({ [object]: { ...draft, ...change, id } });
  }

  const sending = useMutation({
    mutationFn: async (sent: Draft & { steer?: boolean }) =>
      send({ ...(await filledIn(sent)), to: object, thread: sent.steer ? shown : continued }),
    onMutate: () => useDrafts.setState({ [object]: BLANK }),
    onError: (_, sent) =>
      useDrafts.setState(({ [object]: since = BLANK }) => ({
        [object]: { files: sent.files, id: sent.id, text: sent.text + since.text },
      })),
  });

  const slash = useSlashMenu(draft.text, (text) => edit({ text }));
  const attach = (files: FileList | null) => edit({ files: [...draft.files, ...(files ?? [])] });
  const ready = draft.text.trim() !== "" && !sending.isPending;

  return (
    <form
      onSubmit={submitting(() => ready && sending.mutate(draft))}
      className="space-y-2 p-3 pt-1"
    >
      <Alert>{sending.error?.message}</Alert>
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
            event.currentTarget.form?.requestSubmit();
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
            {draft.files.map((file, index) => (
              <Button
                // biome-ignore lint/suspicious/noArrayIndexKey: pasted pictures all have one name
                key={index}
                aria-label={`Remove ${file.name}`}
                className="max-w-full text-xs"
                onClick={() => edit({ files: draft.files.filter((each) => each !== file) })}
              >
                <span className="truncate">{file.name}</span> <X />
              </Button>
            ))}
          </div>
          {running && ready && (
            <Button
              icon={CornerUpRight}
              title="The run reads it at its next step. Send waits for the run to end."
              onClick={() => sending.mutate({ ...draft, steer: true })}
            >
              Steer
            </Button>
          )}
          {running && (
            <Button icon={Square} onClick={() => stop.mutate(running)}>
              Stop
            </Button>
          )}
          <Button type="submit" look="primary" icon={ArrowUp} label="Send" disabled={!ready} />
        </div>
      </div>
    </form>
  );
}
