// The files of drafts. They are too large for the store that keeps the text.
import { del, get, set } from "idb-keyval";
import { requestId } from "@/api/changes";

export type Attached = { key: string; name: string };

// A browser may refuse to store a file, which then lasts as long as the page.
const held = new Map<string, File>();

export function keepFile(file: File): Attached {
  const key = requestId();
  held.set(key, file);
  set(key, file).catch(() => {});
  return { key, name: file.name };
}

export async function keptFile({ key, name }: Attached) {
  const file = held.get(key) ?? (await get<File>(key));
  if (!file) throw new Error(`This browser no longer has ${name}. Remove it, and attach it again.`);
  return file;
}

export function dropFile({ key }: Attached) {
  held.delete(key);
  del(key).catch(() => {});
}
