import type { ReactNode } from "react";
import { Link } from "@/kit/Link";
import { Meter } from "@/kit/Meter";
import { Section } from "@/kit/Pane";
import { dollars, plural } from "@/lib/format";
import { useServer } from "@/state/live";
import { cost, sum } from "./sums";

/** What today has used, and the limits that bind it. */
export function Budget() {
  const { today, unattended_today: unattended, limits } = useServer((state) => state.spend);
  return (
    <div className="grid gap-x-10 gap-y-4 @xl:grid-cols-2">
      <Section title="Today, since 00:00 UTC">
        <p className="flex flex-wrap items-baseline gap-x-3 text-muted">
          <span className="text-2xl font-semibold text-ink tabular-nums">
            {cost(sum([{ ...today, calls: today.model_calls }]))}
          </span>
          {plural(today.model_calls, "model call")}
        </p>
        <p className="text-muted">
          One message, with all its delegations, may use{" "}
          <Limit name="cost_usd">{dollars(limits.cost_usd)}</Limit> and{" "}
          <Limit name="model_calls">{plural(limits.model_calls, "call")}</Limit>.
        </p>
      </Section>
      <Section title="Daily budget of timers, services, webhooks and artifacts">
        <Allowance label="Cost" name="daily_cost_usd" used={unattended.cost_usd} format={dollars} />
        <Allowance label="Model calls" name="daily_model_calls" used={unattended.model_calls} />
      </Section>
    </div>
  );
}

function Limit({ name, children }: { name: string; children: ReactNode }) {
  return (
    <Link
      to={{ view: "settings", setting: `limits.${name}` }}
      title={`Change limits.${name}`}
      className="text-accent underline underline-offset-2"
    >
      {children}
    </Link>
  );
}

type Props = {
  label: string;
  name: "daily_cost_usd" | "daily_model_calls";
  used: number;
  format?: (value: number) => string;
};

function Allowance({ label, name, used, format = (value) => value.toLocaleString("en") }: Props) {
  const limit = useServer((state) => state.spend.limits[name]);
  return (
    <div className="space-y-1">
      <div className="flex justify-between tabular-nums">
        {label}
        <span className="text-muted">
          {format(used)} of <Limit name={name}>{format(limit)}</Limit>
        </span>
      </div>
      <Meter budget label={label} value={used} max={limit} />
    </div>
  );
}
