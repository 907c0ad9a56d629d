import { useQuery } from "@tanstack/react-query";
import { GitFork } from "lucide-react";
import { useState } from "react";
import { requestId, useSubmit } from "@/api/changes";
import { type Api, api, data } from "@/api/client";
import { Button } from "@/kit/Button";
import { Dialog } from "@/kit/Dialog";
import { Field, Submit, submitting, TextField } from "@/kit/Field";
import { useDraft } from "@/state/drafts";
import { go } from "@/state/route";
import { runRoute } from "@/state/threads";
import { numberOf } from "./rows";

type Props = { timeline: Api["Timeline"]; detail: Api["StepDetail"] };

export function Fork({ timeline, detail }: Props) {
  const [open, setOpen] = useState(false);
  const close = () => setOpen(false);
  const at = numberOf(detail.step, timeline);
  return (
    <>
      <Button icon={GitFork} look="quiet" onClick={() => setOpen(true)}>
        Fork
      </Button>
      {open && (
        <Dialog title={`Fork from step ${at}`} onClose={close}>
          <ForkForm timeline={timeline} detail={detail} at={at} close={close} />
        </Dialog>
      )}
    </>
  );
}

function ownText({ events }: Api["StepDetail"]) {
  for (const { event } of events) {
    if (event.kind === "run_queued" || event.kind === "steered") return event.content;
    if (event.kind === "call_finished") return event.text;
  }
}

function ForkForm({ timeline, detail, at, close }: Props & { at: number; close: () => void }) {
  const { po_name, kind } = detail.step;
  const object = useQuery({
    queryKey: ["definitions", "prompt", po_name],
    queryFn: () =>
      data(api.GET("/api/prompt_objects/{po_name}", { params: { path: { po_name } } })),
  });
  // Only what was touched is sent, so the rest is reused exactly as it was.
  const [draft, setEdits] = useDraft<Api["NewFork"]>(
    `fork ${timeline.root_run_id} ${detail.step.id}`,
  );
  const { client_request_id: lastId, ...edits } = draft ?? {};
  const editing = (key: "message" | "result" | "prompt" | "model" | "effects", recorded = "") => ({
    value: edits[key] ?? recorded,
    onChange: (event: { target: EventTarget }) =>
      setEdits({ ...edits, [key]: (event.target as HTMLInputElement).value }),
  });
  const fork = useSubmit(
    () => {
      // Kept until the next edit, so that sending it again after a lost reply gives the same fork.
      const sent = { ...edits, client_request_id: lastId ?? requestId() };
      setEdits(sent);
      const [model, effects] = [edits.model?.trim() || null, edits.effects ?? "ask"];
      const body = { ...sent, model, effects, at, wait: false };
      const params = { path: { run_id: timeline.root_run_id } };
      return data(api.POST("/api/runs/{run_id}/fork", { params, body }));
    },
    {
      onSuccess: (run) => {
        setEdits();
        close();
        go(runRoute(run));
      },
    },
  );
  const prompt = timeline.settings.prompts?.[po_name] ?? object.data?.prompt;
  return (
    <form onSubmit={submitting(() => fork.mutate())} className="space-y-3">
      <p className="text-muted">
        Earlier steps are reused, with no model call or effect. Later ones work on your real files
        and services as they are now, so a write can replace what you have changed since.
      </p>
      {kind === "message" && (
        <TextField label="Message" rows={3} {...editing("message", ownText(detail))} />
      )}
      {kind === "call" && (
        <TextField label="Result" rows={4} {...editing("result", ownText(detail))} />
      )}
      <TextField label={`Prompt of ${po_name}`} rows={5} {...editing("prompt", prompt)} />
      <Field label="Model" placeholder="As before, or provider:model" {...editing("model")} />
      <label className="block space-y-1">
        <span className="block font-medium">Writes, commands and requests</span>
        <select className="field" {...editing("effects", "ask")}>
          <option value="ask">Ask me before the first</option>
          <option value="stub">Stub them: do nothing, and answer as in the original</option>
          <option value="real">Make them for real</option>
        </select>
      </label>
      {Object.keys(edits).length > 0 && (
        <Button look="quiet" className="-ml-2.5" onClick={() => setEdits()}>
          Discard my changes
        </Button>
      )}
      <Submit of={fork}>Run the fork</Submit>
    </form>
  );
}
