import type { KeyboardEvent, ReactNode } from "react";
import type { Api } from "@/api/client";
import { Alert } from "@/kit/Alert";
import { Badge } from "@/kit/Badge";
import { Button } from "@/kit/Button";
import { Conflict } from "@/kit/Conflict";
import { Dialog } from "@/kit/Dialog";
import { Scroll } from "@/kit/Pane";
import type { Editing } from "./useEditing";

type Props = {
  editing: Editing;
  unsaved: boolean;
  onSave: () => void;
  onDiscard: () => void;
  /** Whether saving the file as it is would try its code again. */
  failed: boolean;
  notes: ReactNode;
  tools: ReactNode;
  children: ReactNode;
};

/** An editor, with its conflict and its notes below it, and then the buttons that save it. */
export function SaveFrame(props: Props) {
  const { editing, unsaved, onSave, onDiscard, failed, notes, tools, children } = props;
  const { source, save, conflict } = editing;
  const canSave = (unsaved || failed) && !save.isPending && !conflict;

  function saveByKey(event: KeyboardEvent) {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    if (canSave) onSave();
  }

  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: a shortcut for the Save button inside it
    <div className="flex min-h-0 flex-1 flex-col bg-surface" onKeyDown={saveByKey}>
      <div className="flex min-h-0 flex-1 flex-col">{children}</div>
      <Scroll className="max-h-1/2 flex-none space-y-1.5 border-t p-2 empty:hidden">
        <Alert links={source.path === "manifest.yml"}>{!conflict && save.error?.message}</Alert>
        {conflict && (
          <Conflict {...conflict}>
            The file has changed meanwhile, in lines that you changed too. Choose whose lines stay.
            All other changes, yours and theirs, are kept either way.
          </Conflict>
        )}
        {notes}
      </Scroll>
      <div className="flex min-h-11 shrink-0 flex-wrap items-center justify-end gap-2 border-t py-1.5 pr-2 pl-3">
        <code className="w-0 flex-1 truncate text-xs text-muted">{source.path}</code>
        {unsaved && <Badge tone="warn">Unsaved</Badge>}
        {unsaved && (
          <Button look="quiet" onClick={onDiscard}>
            Discard
          </Button>
        )}
        {tools}
        <Button look="primary" disabled={!canSave} onClick={onSave}>
          {failed && !unsaved ? "Load again" : "Save"}
        </Button>
      </div>
      {save.data?.cautions && (
        <Dialog title={`Save ${source.path}?`} onClose={save.reset}>
          {save.data.cautions.map((caution) => (
            <Alert key={caution} warning links={false}>
              {caution}
            </Alert>
          ))}
          <div className="flex justify-end gap-2">
            <Button onClick={save.reset}>Cancel</Button>
            <Button
              look="danger"
              onClick={() => save.mutate({ ...save.variables, confirmed: true })}
            >
              Save anyway
            </Button>
          </div>
        </Dialog>
      )}
    </div>
  );
}

/** The problems of the file at `path`, and those that it causes in others. */
export function ProblemList({ path, problems }: { path: string; problems: Api["Problem"][] }) {
  return problems.map((each) => (
    <Alert
      key={JSON.stringify(each)}
      warning={each.severity === "warning"}
      links={each.path === "manifest.yml"}
    >
      {`${each.path === path ? "" : `${each.path}: `}${each.line ? `Line ${each.line}: ` : ""}${each.message}`}
    </Alert>
  ));
}
