import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type KeyboardEvent, lazy, Suspense } from "react";
import { type Api, api, data } from "@/api/client";
import { Alert } from "@/kit/Alert";
import { Badge } from "@/kit/Badge";
import { Button } from "@/kit/Button";
import { Conflict } from "@/kit/Conflict";
import { Loading } from "@/kit/Loaded";
import { useDebounced } from "@/lib/hooks";
import { useDraft } from "@/state/drafts";
import { notify } from "@/state/notices";
import { paramsOf, patch, useCaseChange } from "./requests";

const Editor = lazy(() => import("@/views/browser/Editor"));

/** `slot` is a case's id, a file's path, or "new". `old` is the text that the person began with. */
export type Editing = {
  slot: string;
  title: string;
  path: string;
  old?: string;
  new: string;
  whole?: boolean;
};

export const draftName = (object: string, slot = "") => `case ${object} ${slot}`;

const bodyOf = ({ slot: _slot, title: _title, ...body }: Editing) => body;

type Props = { object: string; list: Api["CaseList"]; opened: Editing; onClose: () => void };

export function CaseEditor({ object, list, opened, onClose }: Props) {
  const [draft, setDraft] = useDraft<Editing>(draftName(object, opened.slot));
  const { slot, title, path, old, new: text, whole } = draft ?? opened;
  const drop = () => {
    setDraft();
    onClose();
  };
  const save = useCaseChange(
    object,
    (saving: Editing) => patch(object, bodyOf(saving)),
    () => {
      drop();
      notify("Saved, in a commit.");
    },
  );

  const settled = useDebounced(draft, 400);
  const body = bodyOf(settled ?? opened);
  const checked = useQuery({
    queryKey: ["validate", "case", object, body],
    queryFn: () =>
      data(
        api.POST("/api/prompt_objects/{po_name}/cases/validate", {
          params: paramsOf(object),
          body,
        }),
      ),
    enabled: !!(settled || whole),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const problems = checked.data?.problems ?? [];

  const inFile = list.cases.filter((each) => each.path === path);
  const same = inFile.find((each) => each.text === old) ?? inFile.find((each) => each.id === slot);
  const theirs = (whole ? list.files[path] : same?.text) ?? undefined;
  const clashes = draft && old !== undefined && theirs !== old && !save.isPending;
  const submit = () => draft && !clashes && !save.isPending && save.mutate(draft);
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    submit();
  };

  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: a shortcut for the Save button inside it
    <div className="flex min-h-0 flex-1 flex-col" onKeyDown={onKeyDown}>
      <Suspense fallback={<Loading />}>
        <Editor
          path={whole ? path : "the case"}
          text={text}
          editable={!save.isPending}
          onChange={(typed) => setDraft({ ...(draft ?? opened), new: typed })}
        />
      </Suspense>
      <div className="max-h-1/2 shrink-0 space-y-1.5 overflow-y-auto p-2">
        {clashes ? (
          <Conflict
            mine={text.trimEnd()}
            theirs={theirs?.trimEnd() ?? ""}
            onKeepMine={() => save.mutate({ ...draft, old: theirs })}
            onTakeTheirs={drop}
          >
            {theirs === undefined
              ? "While you were editing, this was deleted or renamed, or its file stopped loading."
              : "This was changed while you were editing."}
          </Conflict>
        ) : (
          !problems.some((each) => each.severity === "error") && (
            <Alert>{save.variables?.new === text && save.error?.message}</Alert>
          )
        )}
        {problems.map(({ line, message, severity }) => (
          <Alert key={`${line} ${message}`} warning={severity === "warning"}>
            {`${line ? `Line ${line}: ` : ""}${message}`}
          </Alert>
        ))}
        <p className="px-1 text-xs text-muted">
          A case has name, message, stubs, earlier, env_data and expect. It can expect calls,
          never_calls, contains, never_contains, matches, equals, judge and error.
        </p>
      </div>
      <div className="flex h-11 shrink-0 items-center gap-2 border-t pr-2 pl-3">
        <span className="flex-1 truncate font-medium">{title}</span>
        {draft && <Badge tone="warn">Unsaved</Badge>}
        {draft && (
          <Button look="quiet" onClick={drop}>
            Discard
          </Button>
        )}
        <Button onClick={onClose}>Back</Button>
        <Button look="primary" disabled={!draft || clashes || save.isPending} onClick={submit}>
          Save
        </Button>
      </div>
    </div>
  );
}
