import { keepPreviousData, skipToken, useMutation, useQuery } from "@tanstack/react-query";
import { lazy, Suspense, useCallback } from "react";
import { create } from "zustand";
import { type Api, api, cache, data } from "@/api/client";
import { useCheck } from "@/cases/useCheck";
import { Alert } from "@/kit/Alert";
import { Badge } from "@/kit/Badge";
import { Button } from "@/kit/Button";
import { Code } from "@/kit/Code";
import { Fold } from "@/kit/Fold";
import { Loaded, Loading } from "@/kit/Loaded";
import { useDebounced } from "@/lib/hooks";
import { notify } from "@/state/notices";

const Editor = lazy(() => import("./Editor"));

/** Unsaved text by path, with the version that it was made from. It outlives its pane. */
type Draft = { text: string; version: string };
const useDrafts = create<Record<string, Draft | undefined>>(() => ({}));

addEventListener("beforeunload", (event) => {
  if (Object.values(useDrafts.getState()).some(Boolean)) event.preventDefault();
});

const keyOf = (path: string) => ["definitions", "source", path];

export function SourcePane({ path }: { path: string }) {
  const query = useQuery({
    queryKey: keyOf(path),
    queryFn: () => data(api.GET("/api/source", { params: { query: { path } } })),
  });
  return <Loaded query={query}>{(source) => <Editing source={source} />}</Loaded>;
}

function Editing({ source }: { source: Api["Source"] }) {
  const { path } = source;
  const draft = useDrafts((drafts) => drafts[path]);
  const setDraft = (next?: Draft) => useDrafts.setState({ [path]: next });
  const edit = useCallback(
    (text: string) =>
      useDrafts.setState(({ [source.path]: held }) => ({
        [source.path]:
          text === source.text ? undefined : { text, version: (held ?? source).version },
      })),
    [source],
  );

  const text = useDebounced(draft?.text, 400);
  const checked = useQuery({
    queryKey: ["validate", path, text],
    queryFn:
      text === undefined
        ? skipToken
        : () => data(api.POST("/api/source/validate", { body: { path, text } })),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const problems = (draft && text !== undefined && checked.data?.problems) || source.problems;

  const check = useCheck(path, draft?.text);
  const save = useMutation({
    mutationFn: (saving: Draft) =>
      data(
        api.PUT("/api/source", { body: { path, ...saving, check: check.summary?.slice(0, 1000) } }),
      ),
    onSuccess: (saved, saving) => {
      cache.setQueryData(keyOf(path), saved);
      // What was typed meanwhile stays a draft.
      const typed = useDrafts.getState()[path]?.text ?? saving.text;
      setDraft(typed === saving.text ? undefined : { text: typed, version: saved.version });
      notify("Saved. It applies from the next model call.");
    },
    onError: () => cache.invalidateQueries({ queryKey: keyOf(path) }),
  });
  const isBehind = draft && draft.version !== source.version && !save.isPending;
  const submit = () => draft && !save.isPending && save.mutate(draft);

  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: a shortcut for the Save button inside it
    <div
      className="flex min-h-0 flex-1 flex-col"
      onKeyDown={(event) => {
        if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
        event.preventDefault();
        submit();
      }}
    >
      <Suspense fallback={<Loading />}>
        <Editor
          path={path}
          text={(draft ?? source).text}
          editable={source.editable}
          onChange={edit}
        />
      </Suspense>
      <div className="max-h-1/2 shrink-0 space-y-1.5 overflow-y-auto p-2 empty:hidden">
        <Alert>{draft && save.variables?.text === draft.text && save.error?.message}</Alert>
        {isBehind && (
          <Fold
            summary={
              <span className="text-warn">
                The file has changed since you began. Show the newer version
              </span>
            }
          >
            <Code value={source.text} />
            <Button
              look="danger"
              onClick={() => save.mutate({ ...draft, version: source.version })}
            >
              Replace it with mine
            </Button>
          </Fold>
        )}
        {check.outcome}
        {problems.map((problem) => (
          <Alert key={JSON.stringify(problem)} warning={problem.severity === "warning"}>
            {`${problem.path === path ? "" : `${problem.path}: `}${problem.line ? `Line ${problem.line}: ` : ""}${problem.message}`}
          </Alert>
        ))}
      </div>
      <div className="flex h-11 shrink-0 items-center gap-2 border-t pr-2 pl-3">
        <code className="flex-1 truncate text-xs text-muted">{path}</code>
        {!source.editable && <Badge>Runs in process: use your editor</Badge>}
        {draft && <Badge tone="warn">Unsaved</Badge>}
        {draft && (
          <Button look="quiet" onClick={() => setDraft()}>
            {isBehind ? "Load the newer version" : "Discard"}
          </Button>
        )}
        {check.button}
        <Button look="primary" disabled={!draft || save.isPending} onClick={submit}>
          Save
        </Button>
      </div>
    </div>
  );
}
