import { Pause, Play, Timer, Zap } from "lucide-react";
import { useChange } from "@/api/changes";
import { type Api, api, data } from "@/api/client";
import { Button } from "@/kit/Button";
import { countdown } from "@/lib/format";
import { useNow } from "@/lib/hooks";

/** What stops a timer that no person has paused, as a status. */
export function hindrance({ paused, failures, waiting_for }: Api["Timer"]) {
  if (waiting_for === "budget") return "over_budget";
  if (failures) return paused ? "paused_by_failures" : "failing";
}

export function TimerControl({ timer }: { timer: Api["Timer"] }) {
  const { po_name, paused, next_at, schedule, reason } = timer;
  const now = useNow(paused ? null : 1000);
  const { mutate } = useChange((verb: "run" | "pause" | "resume") =>
    data<unknown>(api.POST(`/api/timers/{po_name}/${verb}`, { params: { path: { po_name } } })),
  );
  const when = paused
    ? "Paused"
    : next_at
      ? `Next in ${countdown(Date.parse(next_at) - now)}`
      : timer.waiting_for === "budget"
        ? "Held"
        : "Waiting";
  return (
    <div className="flex h-8 items-center pr-1.5 pl-3 text-xs">
      <Timer className={paused ? "text-muted" : "text-accent"} />
      <span role="timer" className="mx-1.5 font-medium whitespace-nowrap tabular-nums">
        {when}
      </span>
      <span title={reason ?? undefined} className="flex-1 truncate text-muted">
        {reason ? `${schedule} · ${reason}` : schedule}
      </span>
      <Button icon={Zap} label="Tick now" onClick={() => mutate("run")} />
      <Button
        icon={paused ? Play : Pause}
        label={paused ? "Resume the timer" : "Pause the timer"}
        onClick={() => mutate(paused ? "resume" : "pause")}
      />
    </div>
  );
}
