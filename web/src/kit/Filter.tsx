import { ListFilter } from "lucide-react";

type Props = { label: string; value: string; onChange: (value: string) => void };

/** A bare field in a bar above a list, which narrows that list. */
export function Filter({ label, value, onChange }: Props) {
  return (
    <label className="flex min-w-0 flex-1 items-center gap-2">
      <ListFilter className="text-muted" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={value}
        onChange={(event) => onChange(event.target.value)}
        className="h-7 w-0 flex-1 rounded-md px-1"
      />
    </label>
  );
}

/** Whether the text has every word that was typed, in any letter case. */
export function hasWords(text: string, typed: string) {
  const lower = text.toLowerCase();
  return typed
    .toLowerCase()
    .split(/\s+/)
    .every((word) => lower.includes(word));
}
