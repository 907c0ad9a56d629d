import { Pin as PinIcon } from "lucide-react";
import { useState } from "react";
import { useSubmit } from "@/api/changes";
import { type Api, api, data } from "@/api/client";
import { refresh } from "@/api/staleness";
import { Button } from "@/kit/Button";
import { Dialog } from "@/kit/Dialog";
import { Field, Form, Submit, submitting } from "@/kit/Field";
import { keepDraft } from "@/state/drafts";
import { notify } from "@/state/notices";
import { useOverlays } from "@/state/overlays";
import { go, useRoute } from "@/state/route";

export function Pin({ run }: { run: string }) {
  const [open, setOpen] = useState(false);
  const draft = `pin ${run}`;
  const pin = useSubmit(
    (body: Api["Pin"]) =>
      data(api.POST("/api/runs/{run_id}/pin", { params: { path: { run_id: run } }, body })),
    {
      onSuccess: ({ po_name, path, case_id }) => {
        keepDraft(draft);
        setOpen(false);
        useOverlays.setState({ sheet: false });
        refresh("definitions");
        notify(`Pinned in ${path}.`);
        const { object = po_name, thread } = useRoute.getState();
        const place = { object: po_name, thread: object === po_name ? thread : undefined };
        go({ ...place, view: "browser", tab: "cases", part: "list", case: case_id });
      },
    },
  );
  const submit = submitting((field) =>
    pin.mutate({
      name: field("name").trim() || null,
      contains: [field("contains").trim()].filter(Boolean),
      judge: field("judge").trim() || null,
    }),
  );
  return (
    <>
      <Button icon={PinIcon} label="Pin this run as a case" onClick={() => setOpen(true)} />
      {open && (
        <Dialog title="Pin this run as a case" onClose={() => setOpen(false)}>
          <Form draft={draft} onSubmit={submit}>
            <p className="text-muted">
              Its results become stubs, and its calls what is expected. From then on, no object can
              make a change that breaks it.
            </p>
            <Field label="Name" name="name" placeholder="The message" />
            <Field
              label="The answer contains"
              name="contains"
              placeholder="Words from its results"
            />
            <Field
              label="A judge finds that"
              name="judge"
              placeholder="Optional: it names the file"
            />
            <Submit of={pin}>Pin</Submit>
          </Form>
        </Dialog>
      )}
    </>
  );
}
