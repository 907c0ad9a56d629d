import { Meter } from "@/kit/Meter";
import { Pane, Section } from "@/kit/Pane";
import { dollars, plural } from "@/lib/format";
import { useServer } from "@/state/live";

export function Spend() {
  const { today, unattended_today: unattended, limits } = useServer((state) => state.spend);
  return (
    <Pane title="Spend">
      <div className="space-y-5">
        <Section title="Today">
          <p className="text-2xl font-semibold tabular-nums">{dollars(today.cost_usd)}</p>
          <p className="text-muted">
            {plural(today.model_calls, "model call")}
            {today.unpriced_calls > 0 &&
              `, ${today.unpriced_calls} of them with no known price. Dollar limits do not bind those.`}
          </p>
        </Section>
        <Section title="Daily budget of timers, services, webhooks and artifacts">
          <Allowance
            label="Cost"
            used={unattended.cost_usd}
            limit={limits.daily_cost_usd}
            format={dollars}
          />
          <Allowance
            label="Model calls"
            used={unattended.model_calls}
            limit={limits.daily_model_calls}
          />
        </Section>
        <p className="text-muted">
          One message, with all its delegations, may use {dollars(limits.cost_usd)} and{" "}
          {plural(limits.model_calls, "model call")}. Change <code>limits</code> in manifest.yml.
        </p>
      </div>
    </Pane>
  );
}

type Props = { label: string; used: number; limit: number; format?: (value: number) => string };

function Allowance({ label, used, limit, format = String }: Props) {
  return (
    <div className="space-y-1 pt-1">
      <div className="flex justify-between tabular-nums">
        {label}
        <span className="text-muted">
          {format(used)} of {format(limit)}
        </span>
      </div>
      <Meter budget label={label} value={used} max={limit} />
    </div>
  );
}
