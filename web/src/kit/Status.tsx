import {
  Ban,
  Check,
  Circle,
  CircleHelp,
  Clock,
  Coins,
  Hand,
  LoaderCircle,
  type LucideIcon,
  Pause,
  RotateCw,
  X,
} from "lucide-react";
import { Badge, type Tone } from "./Badge";

// The states of objects, runs, calls and services.
const STATES: Record<string, [word: string, icon: LucideIcon, tone: Tone]> = {
  idle: ["Idle", Circle, "plain"],
  queued: ["Queued", Clock, "plain"],
  active: ["Active", LoaderCircle, "accent"],
  working: ["Working", LoaderCircle, "accent"],
  running: ["Running", LoaderCircle, "accent"],
  waiting: ["Waiting", Clock, "warn"],
  waiting_for_human: ["Needs you", Hand, "warn"],
  retrying: ["Retrying", RotateCw, "warn"],
  failing: ["Failing", RotateCw, "warn"],
  paused_by_failures: ["Paused by failures", Pause, "bad"],
  over_budget: ["Budget spent", Coins, "bad"],
  completed: ["Completed", Check, "plain"],
  finished: ["Finished", Check, "plain"],
  ok: ["Done", Check, "plain"],
  failed: ["Failed", X, "bad"],
  error: ["Failed", X, "bad"],
  invalid: ["Invalid", X, "bad"],
  unknown: ["Outcome unknown", CircleHelp, "warn"],
  cancelled: ["Cancelled", Ban, "plain"],
  stopped: ["Stopped", Ban, "plain"],
};

const COLOURS = { plain: "text-muted", accent: "text-accent", warn: "text-warn", bad: "text-bad" };

/** With `brief`, the word is only the icon's name and tooltip. */
export function Status({ of, brief }: { of: string; brief?: boolean }) {
  const [word, Icon, tone] = STATES[of] ?? [of, Circle, "plain"];
  const icon = <Icon className={Icon === LoaderCircle ? "motion-safe:animate-spin" : ""} />;
  return brief ? (
    <span role="img" aria-label={word} title={word} className={COLOURS[tone]}>
      {icon}
    </span>
  ) : (
    <Badge tone={tone}>
      {icon}
      {word}
    </Badge>
  );
}
