import { ago, clock } from "@/lib/format";
import { useNow } from "@/lib/hooks";

export function Ago({ time }: { time: string }) {
  return (
    <time
      dateTime={time}
      title={clock(time)}
      className="shrink-0 text-xs whitespace-nowrap text-muted"
    >
      {ago(time, useNow(30_000))}
    </time>
  );
}
