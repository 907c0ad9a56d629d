import { useQuery } from "@tanstack/react-query";
import { FileQuestionMark } from "lucide-react";
import { useEffect, useState } from "react";
import { useSubmit } from "@/api/changes";
import { api, cache, data } from "@/api/client";
import { Button } from "@/kit/Button";
import { Dialog } from "@/kit/Dialog";
import { Submit, submitting, TextField } from "@/kit/Field";
import { draftKeys, draftOf, keepDraft, useDraft } from "@/state/drafts";
import { useServer } from "@/state/live";
import { go, useRoute } from "@/state/route";
import { DRAFTS, type SourceDraft } from "./useEditing";

const PATHS = ["definitions", "paths"];

/** Drafts whose file has gone. Each follows its object to a new file, or is offered here. */
export function StrayDrafts() {
  const objects = useServer((state) => state.objects);
  const [opened, setOpened] = useState<string>();
  const drafted = draftKeys(DRAFTS).map((key) => key.slice(DRAFTS.length));
  const { data: listed } = useQuery({
    // With the objects in its key, the list is never older than they are.
    queryKey: [...PATHS, objects.map(({ path }) => path), drafted],
    queryFn: () => data(api.GET("/api/source/paths")),
    enabled: drafted.length > 0,
    gcTime: 0,
  });
  return drafted
    .filter((path) => (listed ? !listed.paths.includes(path) : path === opened))
    .map((path) => <Stray key={path} path={path} open={path === opened} onOpen={setOpened} />);
}

type Props = { path: string; open: boolean; onOpen: (path?: string) => void };

function Stray({ path, open, onOpen }: Props) {
  const [draft, setDraft] = useDraft<SourceDraft>(DRAFTS + path);
  const drop = () => {
    setDraft();
    onOpen();
  };
  // A file with no `name` gives its object a new one when it moves, but keeps its version.
  const moved = useServer(({ objects }) => {
    const same = objects.filter(({ version }) => version === draft?.version);
    return (
      objects.find(({ name }) => name === draft?.object) ??
      (same.length === 1 ? same[0] : undefined)
    );
  });

  useEffect(() => {
    if (!draft || !moved || moved.path === path || draftOf(DRAFTS + moved.path)) return;
    keepDraft(DRAFTS + moved.path, { ...draft, object: moved.name });
    setDraft();
    if (useRoute.getState().object === draft.object) go({ object: moved.name }, { replace: true });
  }, [draft, moved, path, setDraft]);

  const save = useSubmit(
    (text: string) => data(api.POST("/api/source", { body: { path, text } })),
    {
      onSuccess: ({ po_name }) => {
        drop();
        if (po_name) go({ object: po_name, tab: "source" });
        cache.invalidateQueries({ queryKey: PATHS });
      },
    },
  );

  if (!draft) return null;
  return (
    <div className="flex shrink-0 items-center gap-2 border-b bg-warn-soft py-1.5 pr-2 pl-3">
      <FileQuestionMark className="text-warn" />
      <p className="flex-1 text-warn wrap-anywhere">{path} has gone. Your unsaved text is kept.</p>
      <Button onClick={() => onOpen(path)}>Show it</Button>
      {open && (
        <Dialog title={`Your draft of ${path}`} onClose={() => onOpen()}>
          <form className="space-y-3" onSubmit={submitting(() => save.mutate(draft.text))}>
            <TextField
              label="Unsaved text"
              className="field font-mono text-xs"
              rows={14}
              value={draft.text}
              onChange={({ target }) =>
                setDraft({ ...draft, text: (target as HTMLTextAreaElement).value })
              }
            />
            <Button look="danger" className="float-left" onClick={drop}>
              Discard
            </Button>
            <Submit of={save}>Save it as that file</Submit>
          </form>
        </Dialog>
      )}
    </div>
  );
}
