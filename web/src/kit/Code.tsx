import { useState } from "react";
import { amount, pretty } from "@/lib/format";
import { Button } from "./Button";

const SHOWN_AT_FIRST = 4000;
const BLOCK =
  "rounded-md border bg-canvas text-xs leading-relaxed whitespace-pre-wrap wrap-anywhere";

/** Text or JSON, verbatim. */
export function Code({ value }: { value: unknown }) {
  const [whole, setWhole] = useState(false);
  const text = pretty(value) ?? "";
  const cut = !whole && text.length > SHOWN_AT_FIRST;
  return (
    <pre className={`${BLOCK} px-2.5 py-2`}>
      {cut ? text.slice(0, SHOWN_AT_FIRST) : text || <span className="text-muted">(empty)</span>}
      {cut && (
        <Button className="mt-2 flex! font-sans" onClick={() => setWhole(true)}>
          Show all {amount(text.length)} characters
        </Button>
      )}
    </pre>
  );
}

const LINE_COLOURS: Record<string, string> = {
  "+": "bg-accent-soft text-accent",
  "-": "bg-bad-soft text-bad",
  "@": "text-muted",
};

/** A unified diff, never cut, as a person may be approving it. Other text is shown plain. */
export function Diff({ text }: { text: string }) {
  const isDiff = /^@@ /m.test(text);
  return (
    <pre className={`${BLOCK} py-2`}>
      {text
        .trimEnd()
        .split("\n")
        .map((line, number) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: lines have no other identity
          <div key={number} className={`px-2.5 ${(isDiff && LINE_COLOURS[line.charAt(0)]) || ""}`}>
            {line || " "}
          </div>
        ))}
    </pre>
  );
}
