import { ago } from "@/lib/format";
import { useNow } from "@/lib/hooks";

export function Ago({ time }: { time: string }) {
  return (
    <time
      dateTime={time}
      title={new Date(time).toLocaleString()}
      className="shrink-0 text-xs whitespace-nowrap text-muted"
    >
      {ago(time, useNow(30_000))}
    </time>
  );
}
