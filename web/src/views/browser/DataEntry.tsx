import { useQuery } from "@tanstack/react-query";
import { type FormEvent, useState } from "react";
import { useSubmit } from "@/api/changes";
import { type Api, api, cache, data, Refused } from "@/api/client";
import { Alert } from "@/kit/Alert";
import { Button } from "@/kit/Button";
import { Code } from "@/kit/Code";
import { ConfirmDelete } from "@/kit/ConfirmDelete";
import { Conflict } from "@/kit/Conflict";
import { Dialog } from "@/kit/Dialog";
import { Field, TextField } from "@/kit/Field";
import { Loaded } from "@/kit/Loaded";
import { useDraft } from "@/state/drafts";

/** `version` is of the value that the person saw when they began, or "" if there was none. */
type Draft = { key: string; text: string; short_description: string; version: string };
type Props = { workspace: string; onClose: () => void };

/** In place of a key, for a value that has none yet. */
export const NEW = "";
const ROUTE = "/api/env_data/{key}";

export const draftName = (workspace: string, key: string) =>
  `data ${JSON.stringify(workspace)} ${key}`;

/** The key is in the query, because a browser takes `.` and `..` out of a path. */
const paramsOf = <More,>(workspace: string, named: string, more?: More) => ({
  path: { key: "" },
  query: { workspace_session_id: workspace, named, ...more },
});

const hasStatus = (error: unknown, status: number) =>
  error instanceof Refused && error.status === status;

/** The value as it is now. One that does not exist is blank. */
function useStored(workspace: string, key: string) {
  const blank: Draft = { key, text: "", short_description: "", version: "" };
  return useQuery({
    queryKey: ["data", workspace, "entry", key],
    gcTime: 0,
    queryFn: async (): Promise<Draft> => {
      if (key === NEW) return blank;
      const params = paramsOf(workspace, key, { as_text: true });
      const found = await data(api.GET(ROUTE, { params })).catch((error) => {
        if (!hasStatus(error, 404)) throw error;
      });
      if (!found) return blank;
      const { text, short_description, version } = found;
      return { key, text: text ?? "", short_description, version: version ?? "" };
    },
  });
}

const whole = ({ text, short_description: about }: Draft) =>
  about ? `${text}\n\nDescription: ${about}` : text;

export function EntryForm({ workspace, name, onClose }: Props & { name: string }) {
  const [draft, setDraft] = useDraft<Draft>(draftName(workspace, name));
  // A new value's key is looked up once the server has said that it is taken.
  const [taken, setTaken] = useState(NEW);
  const stored = useStored(workspace, name || taken);
  const theirs = stored.data;
  const drop = () => {
    setDraft();
    onClose();
  };
  const save = useSubmit(
    ({ key, short_description: about, ...rest }: Draft) => {
      // An object's description may have several lines, which could not be sent back.
      const isSame = theirs?.key === key && about === theirs.short_description;
      const body = { ...rest, short_description: isSame ? undefined : about };
      return data(api.PUT(ROUTE, { params: paramsOf(workspace, key), body }));
    },
    {
      onSuccess: drop,
      onError: (error, { key }) => {
        if (!hasStatus(error, 409)) return;
        setTaken(key);
        cache.invalidateQueries({ queryKey: ["data", workspace] });
      },
    },
  );

  const form = (shown: Draft) => {
    const mine = { ...shown, key: name || shown.key.trim() };
    const clashes = theirs?.key === mine.key && theirs.version !== mine.version && !save.isPending;
    const field = (part: keyof Draft) => ({
      value: shown[part],
      readOnly: save.isPending,
      onChange: (event: FormEvent) =>
        setDraft({ ...shown, [part]: (event.target as HTMLInputElement).value }),
    });
    const submit = (event: FormEvent) => {
      event.preventDefault();
      save.mutate(mine);
    };
    return (
      <form onSubmit={submit} className="space-y-3">
        {!name && <Field label="Key" required {...field("key")} />}
        <TextField
          label="Value"
          rows={8}
          placeholder="JSON, or plain text"
          className="field font-mono text-xs"
          autoFocus={!!name}
          {...field("text")}
        />
        <Field label="Description" {...field("short_description")} />
        {clashes ? (
          <Conflict
            mine={whole(mine)}
            theirs={whole(theirs)}
            onKeepMine={() => save.mutate({ ...mine, version: theirs.version })}
            onTakeTheirs={name && theirs.version ? () => [setDraft(), save.reset()] : drop}
          >
            {name
              ? `This value was ${theirs.version ? "changed" : "deleted"} while you were editing.`
              : "There is a value with this key already. Choose which to keep, or another key."}
          </Conflict>
        ) : (
          <Alert>{save.error?.message}</Alert>
        )}
        <div className="flex justify-end gap-2">
          {draft && (
            <Button look="quiet" onClick={drop}>
              Discard
            </Button>
          )}
          <Button type="submit" look="primary" disabled={save.isPending || clashes}>
            Save
          </Button>
        </div>
      </form>
    );
  };
  return (
    <Dialog title={name || "Add a value"} onClose={onClose}>
      <Loaded query={{ ...stored, data: draft ?? theirs }}>{form}</Loaded>
    </Dialog>
  );
}

export function DeleteEntry({ workspace, entry, onClose }: Props & { entry: Api["ShownEntry"] }) {
  const params = paramsOf(workspace, entry.key, { version: entry.version });
  const remove = useSubmit(() => data(api.DELETE(ROUTE, { params })), { onSuccess: onClose });
  return (
    <ConfirmDelete title={`Delete ${entry.key}?`} change={remove} onClose={onClose}>
      <p className="text-muted">No object in this workspace will be able to read it.</p>
      <Code value={entry.text} />
    </ConfirmDelete>
  );
}
