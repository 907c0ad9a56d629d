import { useState } from "react";

const SHOWN_AT_FIRST = 700;

/** A message as it was typed. Attached files make it long, so its end is folded. */
export function LongText({ text }: { text: string }) {
  const [whole, setWhole] = useState(false);
  const cut = !whole && text.length > SHOWN_AT_FIRST;
  return (
    <p data-said className="leading-relaxed whitespace-pre-wrap wrap-anywhere">
      {cut ? `${text.slice(0, SHOWN_AT_FIRST)}… ` : text}
      {cut && (
        <button type="button" className="font-medium text-accent" onClick={() => setWhole(true)}>
          Show all
        </button>
      )}
    </p>
  );
}
