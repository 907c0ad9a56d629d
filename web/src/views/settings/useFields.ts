// The form's side of the manifest's draft. The server writes what is typed in fields into the YAML.
import { queryOptions, useQuery } from "@tanstack/react-query";
import { useEffect, useRef } from "react";
import { type Api, api, cache, data } from "@/api/client";
import { useDebounced } from "@/lib/hooks";
import { draftOf, keepDraft, useDraft } from "@/state/drafts";
import { DRAFTS, type Editing, type SourceDraft } from "../browser/useEditing";

type Change = Api["FieldChange"] & { written?: boolean };

/**
 * All `changes` are made anew to the text that they began `from`, which gave the text `made`.
 * So a field that is emptied and filled again keeps its place and its comment.
 */
type Typed = { from: string; made: string; changes: Change[] };

const KEY = "settings fields";

/** Once the text has changed in another way, the form begins from that. */
function since(held: Typed | undefined, text: string): Typed {
  if (held?.made === text) return held;
  return { from: text, made: text, changes: held?.changes.filter((c) => !c.written) ?? [] };
}

const requestOf = ({ from, changes }: Typed) =>
  JSON.stringify({ text: from, changes: changes.map(({ keys, typed }) => ({ keys, typed })) });

const fillQuery = (request: string) =>
  queryOptions({
    queryKey: ["definitions", "settings", request],
    queryFn: async () => ({
      request,
      ...(await data(api.POST("/api/settings/fill", { body: JSON.parse(request) }))),
    }),
    gcTime: 0,
  });

const isWithin = (keys: string[], outer: string[]) => outer.every((key, at) => keys[at] === key);

export function useFields({ source, text, edit }: Editing) {
  const typed = since(useDraft<Typed>(KEY)[0], text);
  const latest = () =>
    since(draftOf<Typed>(KEY), (draftOf<SourceDraft>(DRAFTS + source.path) ?? source).text);
  const { data: fresh, error, refetch } = useQuery(fillQuery(useDebounced(requestOf(typed), 200)));
  // The last answer stays, also after a failure, so that the fields do not go while one types.
  const last = useRef(fresh);
  last.current = fresh ?? last.current;
  const query = { data: last.current, error, refetch };

  function write(filled: typeof query.data) {
    const now = latest();
    if (!filled?.readable || filled.request !== requestOf(now)) return;
    if (now.changes.every((each) => each.written)) return;
    const changes = now.changes.map((each) => ({ ...each, written: true }));
    edit(filled.text);
    keepDraft<Typed>(KEY, { from: now.from, made: filled.text, changes });
  }
  useEffect(() => write(query.data));

  /** For an entry, "" adds it and null removes it. */
  function change(keys: string[], value: string | null) {
    const now = latest();
    const changes = now.changes.filter((each) => value !== null || !isWithin(each.keys, keys));
    const at = changes.findIndex((each) => each.typed !== null && isWithin(each.keys, keys));
    changes[at < 0 ? changes.length : at] = { keys, typed: value };
    keepDraft<Typed>(KEY, { ...now, changes });
  }

  return {
    query,
    change,
    isUnsaved: text !== source.text || typed.changes.some((each) => !each.written),
    shown: (keys: string[]) =>
      typed.changes.find((each) => isWithin(each.keys, keys))?.typed ??
      query.data?.values[keys.join(".")] ??
      "",
    /** Brings the draft up to date with the fields, as it must be before it is saved. */
    settle: async () => write(await cache.fetchQuery(fillQuery(requestOf(latest())))),
    forget: () => keepDraft(KEY),
  };
}

export type Fields = ReturnType<typeof useFields>;
