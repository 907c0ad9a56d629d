import { useMutation } from "@tanstack/react-query";
import { Box } from "lucide-react";
import { api, data } from "@/api/client";
import { Dialog } from "@/kit/Dialog";
import { Empty } from "@/kit/Empty";
import { Field, Submit, submitting, TextField } from "@/kit/Field";
import { hide, show } from "@/state/overlays";
import { go } from "@/state/route";

export function NoObjects() {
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
  const create = useMutation({
    mutationFn: (read: (name: string) => string) => {
      const body = {
        name: read("name").trim(),
        description: read("description").trim(),
        prompt: read("prompt"),
      };
      return data(api.POST("/api/prompt_objects", { body }));
    },
    onSuccess: ({ po_name }) => {
      go({ object: po_name ?? undefined });
      hide();
    },
  });
  return (
    <Dialog title="New object" onClose={hide}>
      <form onSubmit={submitting(create.mutate)} className="space-y-3">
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
      </form>
    </Dialog>
  );
}
