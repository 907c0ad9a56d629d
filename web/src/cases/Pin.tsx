import { useMutation } from "@tanstack/react-query";
import { FlaskConical, Pin as PinIcon } from "lucide-react";
import { useState } from "react";
import { type Api, api, data } from "@/api/client";
import { refresh } from "@/api/staleness";
import { Alert } from "@/kit/Alert";
import { Button } from "@/kit/Button";
import { Code } from "@/kit/Code";
import { Dialog } from "@/kit/Dialog";
import { Field, Submit, submitting } from "@/kit/Field";
import { Section } from "@/kit/Pane";
import { CaseView } from "./CaseView";

export function Pin({ run }: { run: string }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button icon={PinIcon} label="Pin this run as a case" onClick={() => setOpen(true)} />
      {open && (
        <Dialog title="Pin this run as a case" onClose={() => setOpen(false)}>
          <PinForm run={run} />
        </Dialog>
      )}
    </>
  );
}

function PinForm({ run }: { run: string }) {
  const pin = useMutation({
    mutationFn: (body: Api["Pin"]) =>
      data(api.POST("/api/runs/{run_id}/pin", { params: { path: { run_id: run } }, body })),
    onSuccess: () => refresh("definitions"),
  });
  if (pin.data) return <Pinned pinned={pin.data} />;
  const submit = submitting((field) =>
    pin.mutate({
      name: field("name").trim() || null,
      contains: [field("contains").trim()].filter(Boolean),
      judge: field("judge").trim() || null,
    }),
  );
  return (
    <form onSubmit={submit} className="space-y-3">
      <p className="text-muted">
        Its results become stubs, and its calls what is expected. From then on, no object can make a
        change that breaks it.
      </p>
      <Field label="Name" name="name" placeholder="The message" />
      <Field label="The answer contains" name="contains" placeholder="Words from its results" />
      <Field label="A judge finds that" name="judge" placeholder="Optional: it names the file" />
      <Submit of={pin}>Pin</Submit>
    </form>
  );
}

function Pinned({ pinned }: { pinned: Api["Pinned"] }) {
  const test = useMutation({
    mutationFn: () => data(api.POST("/api/test", { body: { subject: pinned.po_name } })),
  });
  return (
    <>
      <p>
        Pinned in <code className="text-xs">{pinned.path}</code>, where you can edit it.
      </p>
      <Section title="It expects">
        <Code value={pinned.expect} />
      </Section>
      {test.data?.cases.map(({ tries: [result] }, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: cases may share a name
        <CaseView key={index} result={result as Api["CaseResult"]} />
      ))}
      <Alert>{test.error?.message}</Alert>
      <Alert warning>
        {test.data?.problems.map(({ path, message }) => `${path}: ${message}`).join("\n")}
      </Alert>
      <div className="flex justify-end">
        <Button icon={FlaskConical} disabled={test.isPending} onClick={() => test.mutate()}>
          {test.isPending ? "Running…" : `Run the cases of ${pinned.po_name}`}
        </Button>
      </div>
    </>
  );
}
