import { keepPreviousData, skipToken, useQuery } from "@tanstack/react-query";
import { lazy, Suspense } from "react";
import type { Api } from "@/api/client";
import { useCheck } from "@/cases/useCheck";
import { Alert } from "@/kit/Alert";
import { Badge } from "@/kit/Badge";
import { Dialog } from "@/kit/Dialog";
import { Link } from "@/kit/Link";
import { Loaded, Loading } from "@/kit/Loaded";
import { useDebounced } from "@/lib/hooks";
import { hide } from "@/state/overlays";
import { ProblemList, SaveFrame } from "./SaveFrame";
import { type Editing, sourceQuery, useEditing, validate } from "./useEditing";

export const loadEditor = () => import("./Editor");
const Editor = lazy(loadEditor);

export function SourcePane({ path }: { path: string }) {
  const query = useQuery(sourceQuery(path));
  return <Loaded query={query}>{(source) => <Source key={path} source={source} />}</Loaded>;
}

export function SourceDialog({ path, onClose }: { path: string; onClose: () => void }) {
  return (
    <Dialog title={path} onClose={onClose}>
      <div className="flex h-[60dvh] flex-col overflow-hidden rounded-lg border">
        <SourcePane path={path} />
      </div>
    </Dialog>
  );
}

export function SourceEditor({ editing: { source, text, edit } }: { editing: Editing }) {
  return (
    <Suspense fallback={<Loading />}>
      <Editor path={source.path} text={text} editable={source.editable} onChange={edit} />
    </Suspense>
  );
}

function Source({ source }: { source: Api["Source"] }) {
  const { path, editable } = source;
  const editing = useEditing(source);
  const { draft, save } = editing;
  const check = useCheck(path, draft?.text);

  const text = useDebounced(draft?.text, 400);
  const validated = useQuery({
    queryKey: ["validate", path, text],
    queryFn: text === undefined ? skipToken : () => validate(path, text),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const checked = draft && text !== undefined ? validated.data : undefined;

  const notes = (
    <>
      {check.outcome}
      <ProblemList path={path} problems={(checked ?? source).problems} />
      {checked?.cautions.map((caution) => (
        <Alert key={caution} warning>
          {caution}
        </Alert>
      ))}
    </>
  );
  const object = !draft && save.data?.saved?.po_name;
  const tools = (
    <>
      {!editable && <Badge>Runs in process: use your editor</Badge>}
      {object && (
        <Link
          to={{ view: "browser", object, tab: "cases" }}
          onClick={hide}
          className="px-1 font-medium text-accent hover:underline"
        >
          Run its cases
        </Link>
      )}
      {check.button}
    </>
  );
  return (
    <SaveFrame
      editing={editing}
      unsaved={!!draft}
      failed={!editable && source.problems.some(({ severity }) => severity === "error")}
      onSave={() => save.mutate({ check: check.summary })}
      onDiscard={editing.discard}
      notes={notes}
      tools={tools}
    >
      <SourceEditor editing={editing} />
    </SaveFrame>
  );
}
