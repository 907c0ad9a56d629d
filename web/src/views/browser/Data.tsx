import { useMutation, useQuery } from "@tanstack/react-query";
import { Database, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { Virtuoso } from "react-virtuoso";
import { useChange } from "@/api/changes";
import { type Api, api, data } from "@/api/client";
import { Ago } from "@/kit/Ago";
import { Button } from "@/kit/Button";
import { Confirm } from "@/kit/Confirm";
import { Dialog } from "@/kit/Dialog";
import { Empty } from "@/kit/Empty";
import { Field, Submit, submitting, TextField } from "@/kit/Field";
import { Loaded } from "@/kit/Loaded";
import { walk } from "@/kit/Pane";
import { currentWorkspace, useWorkspace } from "@/state/route";

type Entry = Partial<Api["DataEntry"]>;

const paramsOf = (key: string) => ({
  path: { key },
  query: { workspace_session_id: currentWorkspace() },
});

/** The workspace's `env_data`. */
export function Data() {
  const workspace = useWorkspace();
  const [editing, setEditing] = useState<Entry>();
  const params = { query: { workspace_session_id: workspace } };
  const query = useQuery({
    queryKey: ["data", workspace],
    queryFn: async () => (await data(api.GET("/api/env_data", { params }))).entries,
  });
  const remove = useChange((key: string) =>
    data(api.DELETE("/api/env_data/{key}", { params: paramsOf(key) })),
  );
  const row = (_: number, entry: Api["DataEntry"]) => (
    <div className="flex items-center px-1.5">
      <button
        type="button"
        title={entry.short_description}
        onClick={() => setEditing(entry)}
        className="row"
      >
        <code className="w-1/4 truncate text-xs font-medium">{entry.key}</code>
        <code className="w-0 flex-1 truncate text-xs text-muted">
          {JSON.stringify(entry.value).slice(0, 200)}
        </code>
        <span className="text-xs text-muted max-md:hidden">{entry.stored_by} ·</span>
        <Ago time={entry.updated_at} />
      </button>
      <Confirm
        icon={Trash2}
        label={`Delete ${entry.key}`}
        verb="Delete"
        run={() => remove.mutate(entry.key)}
      >
        No object in this workspace will be able to read it.
      </Confirm>
    </div>
  );
  return (
    <>
      <Loaded query={query}>
        {(entries) =>
          entries.length ? (
            <>
              <div className="flex items-center justify-between gap-2 p-3 pb-1.5">
                <p className="text-muted">
                  Every object in the workspace {workspace} shares this data.
                </p>
                <Button icon={Plus} onClick={() => setEditing({})}>
                  Add a value
                </Button>
              </div>
              <Virtuoso className="flex-1" data={entries} itemContent={row} onKeyDown={walk} />
            </>
          ) : (
            <Empty
              icon={Database}
              title="No shared data yet"
              action={["Add a value", () => setEditing({})]}
            >
              Objects in a workspace share what they know through env_data.
            </Empty>
          )
        }
      </Loaded>
      {editing && <EntryForm entry={editing} onClose={() => setEditing(undefined)} />}
    </>
  );
}

/** JavaScript would round a long id, and read a hash such as 4821e907 as infinity. */
function refuseInexact(_key: string, value: unknown) {
  if (typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
  throw new RangeError(
    "A number in it is too large for a browser to keep exact. Put it in quotes, or store it with `prompt_objects data`.",
  );
}

/** What starts like JSON has to be JSON, so that a slip does not turn a record into text. */
function parseValue(text: string): unknown {
  try {
    return JSON.parse(text, refuseInexact);
  } catch (error) {
    if (error instanceof RangeError) throw error;
    if (!/^\s*[[{"]/.test(text)) return text;
    throw new Error(
      `That is not valid JSON: ${(error as Error).message}. For text, put it in quotes.`,
    );
  }
}

function EntryForm({ entry, onClose }: { entry: Entry; onClose: () => void }) {
  const save = useMutation({
    mutationFn: async (read: (name: string) => string) => {
      const body = { value: parseValue(read("value")), short_description: read("description") };
      return data(
        api.PUT("/api/env_data/{key}", { params: paramsOf(entry.key ?? read("key").trim()), body }),
      );
    },
    onSuccess: onClose,
  });
  return (
    <Dialog title={entry.key ?? "Add a value"} onClose={onClose}>
      <form onSubmit={submitting(save.mutate)} className="space-y-3">
        {!entry.key && <Field label="Key" name="key" required />}
        <TextField
          label="Value"
          name="value"
          rows={8}
          placeholder="JSON, or plain text"
          defaultValue={JSON.stringify(entry.value, null, 2)}
          className="field font-mono text-xs"
        />
        <Field label="Description" name="description" defaultValue={entry.short_description} />
        <Submit of={save}>Save</Submit>
      </form>
    </Dialog>
  );
}
