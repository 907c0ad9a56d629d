import type { Api } from "@/api/client";
import { Facts } from "@/kit/Pane";
import { dollars, grouped, plural } from "@/lib/format";

export function PlanFacts({ plan, spent }: { plan: Api["SearchPlan"]; spent?: string | false }) {
  const { model, teacher, estimated_cost_usd: estimate } = plan;
  const parts = [
    `${grouped(plan.training_rows)} to learn from`,
    `${grouped(plan.validation_rows)} to choose by`,
    `${grouped(plan.held_out_rows)} held out for the proof`,
  ];
  const calls = plural(plan.max_calls, "call");
  return (
    <Facts
      of={{
        Rows: `${parts.join(", ")}; seed ${plan.seed}`,
        Model:
          model === teacher ? `${model}, as its own teacher` : `${model}, taught by ${teacher}`,
        Cost:
          estimate === null
            ? `Not known, as a model has no price. It stops at ${calls}.`
            : `About ${dollars(estimate)}. It stops at ${dollars(plan.max_cost)} or ${calls}.`,
        Spent: spent,
      }}
    />
  );
}
