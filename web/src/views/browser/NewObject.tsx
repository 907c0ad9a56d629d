import { Box, TriangleAlert } from "lucide-react";
import { useSubmit } from "@/api/changes";
import { type Api, api, data } from "@/api/client";
import { Dialog } from "@/kit/Dialog";
import { Empty } from "@/kit/Empty";
import { Field, Form, Submit, submitting, TextField } from "@/kit/Field";
import { Worded } from "@/kit/Worded";
import { keepDraft } from "@/state/drafts";
import { useServer } from "@/state/live";
import { hide, show } from "@/state/overlays";
import { go } from "@/state/route";

const DRAFT = "new object";

export function NoObjects() {
  const broken = useServer(({ problems }) =>
    problems.find(({ severity, path }) => severity === "error" && path.endsWith(".md")),
  );
  if (broken) {
    return (
      <Empty
        icon={TriangleAlert}
        title="No object loads"
        action={["Mend it", () => show("problems")]}
      >
        <Worded text={`${broken.path}: ${broken.message}`} links={false} />
      </Empty>
    );
  }
  return (
    <Empty
      icon={Box}
      title="No objects yet"
      action={["Create an object", () => show("new-object")]}
    >
      An object is a markdown file: a name, what it may use, and a prompt. It is live as soon as it
      is saved.
    </Empty>
  );
}

export function NewObject() {
  const create = useSubmit(
    (body: Api["NewObject"]) => data(api.POST("/api/prompt_objects", { body })),
    {
      onSuccess: ({ po_name }) => {
        keepDraft(DRAFT);
        go({ object: po_name ?? undefined });
        hide();
      },
    },
  );
  const submit = submitting((read) =>
    create.mutate({
      name: read("name").trim(),
      description: read("description").trim(),
      prompt: read("prompt"),
    }),
  );
  return (
    <Dialog title="New object" onClose={hide}>
      <Form draft={DRAFT} onSubmit={submit}>
        <Field label="Name" name="name" required placeholder="word_counter" />
        <Field
          label="Description"
          name="description"
          placeholder="What others read when they choose whom to ask"
        />
        <TextField
          label="Prompt"
          name="prompt"
          rows={6}
          placeholder="You count the words in what you are sent."
        />
        <Submit of={create}>Create</Submit>
      </Form>
    </Dialog>
  );
}
