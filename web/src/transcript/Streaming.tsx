import { useDeferredValue } from "react";
import { Markdown } from "@/kit/Markdown";
import { useStreams } from "@/state/live";

/** What a run's model has written so far. */
export function Streaming({ run }: { run: string }) {
  const text = useStreams((texts) => texts[run]);
  const shown = useDeferredValue(text);
  if (!text || !shown) return null;
  return (
    <div aria-busy className="px-2 py-1">
      <Markdown text={shown} />
    </div>
  );
}
