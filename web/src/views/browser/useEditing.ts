// A draft of a definition's file. A change that the file meets meanwhile is merged into it.
import { keepPreviousData, queryOptions, skipToken, useQuery } from "@tanstack/react-query";
import { useCallback, useEffect } from "react";
import { useSubmit } from "@/api/changes";
import { type Api, api, cache, data } from "@/api/client";
import { refresh } from "@/api/staleness";
import { draftOf, keepDraft, useDraft } from "@/state/drafts";
import { notify } from "@/state/notices";
import { go, useRoute } from "@/state/route";

type Source = Api["Source"];

/** `base` is the text of the `version` that it was made from. It follows its `object` if that moves. */
export type SourceDraft = { text: string; base: string; version: string; object: string | null };

export const DRAFTS = "source ";
const POLL_MS = 2000;

export const sourceQuery = (path: string) =>
  queryOptions({
    queryKey: ["definitions", "source", path],
    queryFn: () => data(api.GET("/api/source", { params: { query: { path } } })),
    // The socket tells of changes to objects, but not to other files.
    refetchInterval: (query) => !query.state.error && POLL_MS,
  });

export const validate = (path: string, text: string) =>
  data(api.POST("/api/source/validate", { body: { path, text } }));

function rebase(text: string, { path, text: base, version, po_name }: Source) {
  const object = po_name ?? draftOf<SourceDraft>(DRAFTS + path)?.object ?? null;
  keepDraft<SourceDraft>(
    DRAFTS + path,
    text === base ? undefined : { text, base, version, object },
  );
}

export function useEditing(source: Source) {
  const { path } = source;
  const [draft, setDraft] = useDraft<SourceDraft>(DRAFTS + path);
  const edit = useCallback(
    (text: string) => {
      const held = draftOf<SourceDraft>(DRAFTS + source.path);
      if (held && text !== source.text) keepDraft(DRAFTS + source.path, { ...held, text });
      else rebase(text, source);
    },
    [source],
  );
  const save = useSave(source);
  // A refusal is of the text that was refused.
  // biome-ignore lint/correctness/useExhaustiveDependencies: only a new text resets it
  useEffect(() => void (save.isError && save.reset()), [draft?.text, draft?.version]);
  const conflict = useMerge(path, !save.isPending && draft?.version !== source.version && draft);
  return {
    source,
    draft,
    text: (draft ?? source).text,
    edit,
    discard: () => setDraft(),
    save,
    conflict,
  };
}

export type Editing = ReturnType<typeof useEditing>;

/** Unless it is `confirmed`, a text with cautions is not saved. With no draft, the file loads again. */
function useSave(source: Source) {
  const { path, po_name } = source;
  return useSubmit(
    async ({ check, confirmed }: { check?: string; confirmed?: boolean }) => {
      const draft = draftOf<SourceDraft>(DRAFTS + path);
      const { text, version } = draft ?? source;
      const cautions = draft && !confirmed ? (await validate(path, text)).cautions : [];
      if (cautions.length) return { cautions };
      const body = { path, text, version, base: draft?.base, check: check?.slice(0, 1000) };
      const saved = await data(api.PUT("/api/source", { body }));

      const { queryKey } = sourceQuery(path);
      await cache.cancelQueries({ queryKey });
      cache.setQueryData(queryKey, saved);
      // What was typed meanwhile stays a draft. If the save merged, that is merged in turn.
      const typed = draftOf<SourceDraft>(DRAFTS + path)?.text ?? text;
      rebase(typed, { ...saved, text, version: saved.text === text ? saved.version : "" });
      if (saved.po_name && saved.po_name !== po_name && useRoute.getState().object === po_name) {
        go({ object: saved.po_name }, { replace: true });
      }
      refresh("definitions");
      notify(draft ? "Saved. It applies from the next model call." : "Loaded again.");
      return { saved };
    },
    { onError: () => cache.invalidateQueries(sourceQuery(path)) },
  );
}

/** Brings a draft that is behind up to date, or gives the conflict that prevents it. */
function useMerge(path: string, behind: SourceDraft | false | undefined) {
  const version = cache.getQueryData(sourceQuery(path).queryKey)?.version;
  const { data: merged, isPlaceholderData } = useQuery({
    queryKey: ["merge", path, behind, version],
    queryFn: behind
      ? async () => {
          // Read afresh: if another tab moved the draft on, it is this tab's copy that is behind.
          const onto = await cache.fetchQuery(sourceQuery(path));
          const body = { path, base: behind.base, mine: behind.text, theirs: onto.text };
          return { of: behind, onto, ...(await data(api.POST("/api/source/merge", { body }))) };
        }
      : skipToken,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });

  useEffect(() => {
    if (!behind || !merged || merged.diff || isPlaceholderData) return;
    if (draftOf<SourceDraft>(DRAFTS + path)?.text === merged.of.text)
      rebase(merged.mine, merged.onto);
  }, [path, behind, merged, isPlaceholderData]);

  if (!behind || !merged?.diff || merged.of.version !== behind.version) return undefined;
  return {
    diff: merged.diff,
    disabled: isPlaceholderData,
    onKeepMine: () => rebase(merged.mine, merged.onto),
    onTakeTheirs: () => rebase(merged.theirs, merged.onto),
  };
}
