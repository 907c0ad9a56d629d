// What was entered in an artifact's fields, as its frame reports it. The frame is not trusted.
import type { Api } from "@/api/client";
import { draftKeys, draftOf, keepDraft } from "@/state/drafts";

const MOST_CHARACTERS = 200_000;

type Artifact = Pick<Api["ArtifactHead"], "id" | "revision" | "owner_po">;
type Fields = Record<string, unknown>;
type Typed = { revision: number; fields: Fields };

// With the owner, so that one object's page does not get what was typed in another's.
const keyOf = ({ id, owner_po }: Artifact) => `artifact ${id} ${owner_po}`;

/** Text goes on to another revision. A choice does not, as its question may have changed. */
export function typedIn(artifact: Artifact): Fields {
  const { revision, fields = {} } = draftOf<Typed>(keyOf(artifact)) ?? {};
  if (revision === artifact.revision) return fields;
  return Object.fromEntries(Object.entries(fields).filter(([, is]) => typeof is === "string"));
}

/** With no value, the field is dropped. False if there is too much to keep. */
export function keepTyped(artifact: Artifact, field: string, value?: unknown) {
  const text = JSON.stringify({ ...typedIn(artifact), [field]: value });
  if (text.length > MOST_CHARACTERS) return false;
  const typed = { revision: artifact.revision, fields: JSON.parse(text) };
  keepDraft(keyOf(artifact), text === "{}" ? undefined : typed);
  return true;
}

/** Drops the fields that have been sent, unless they were changed meanwhile. */
export function dropSent(artifact: Artifact, sent: unknown) {
  for (const [field, value] of Object.entries(typedIn(artifact))) {
    const isSame = JSON.stringify((sent as Fields | undefined)?.[field]) === JSON.stringify(value);
    if (isSame) keepTyped(artifact, field);
  }
}

export function dropTyped(id: string) {
  for (const key of draftKeys(`artifact ${id} `)) keepDraft(key);
}
