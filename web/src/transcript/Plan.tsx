import { useQuery } from "@tanstack/react-query";
import { Circle, CircleCheck, CircleDot, ListChecks } from "lucide-react";
import { type Api, api, data } from "@/api/client";
import { Fold } from "@/kit/Fold";
import { useObject } from "@/state/live";

const LOOKS = {
  pending: ["To do", Circle, ""],
  in_progress: ["In progress", CircleDot, "font-medium text-accent"],
  done: ["Done", CircleCheck, "text-muted"],
} as const;

/** A thread's current plan. It is asked for only if the object can set one. */
export function Plan({ object, thread: thread_id }: { object: string; thread: string }) {
  const { data: plan } = useQuery({
    queryKey: ["plan", thread_id],
    queryFn: () =>
      data(api.GET("/api/sessions/{thread_id}/plan", { params: { path: { thread_id } } })),
    enabled: !!useObject(object)?.capabilities.includes("update_plan"),
  });
  const steps = plan?.steps ?? [];
  if (!steps.length) return null;
  const done = steps.filter((step) => step.status === "done").length;
  const atHand =
    steps.find((step) => step.status === "in_progress") ??
    steps.find((step) => step.status === "pending");
  const summary = (
    <>
      <ListChecks className="text-muted" />
      <span className="font-medium">Plan</span>
      <span className="shrink-0 text-xs text-muted">
        {done} of {steps.length} done
      </span>
      <span className="hidden truncate text-xs text-muted in-aria-[expanded=false]:block">
        {atHand?.text}
      </span>
    </>
  );
  return (
    <section aria-label={`Plan of ${object}`}>
      {/* It folds when the last step is done, and unfolds for new work. */}
      <Fold key={String(!atHand)} summary={summary} open={!!atHand}>
        {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keys must be able to scroll it */}
        <ol tabIndex={0} className="relative max-h-[22dvh] space-y-1 overflow-y-auto">
          {steps.map((step, index) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: steps have no other identity
            <Step key={index} step={step} isAtHand={step === atHand} />
          ))}
        </ol>
      </Fold>
    </section>
  );
}

/** Only the list scrolls, where `scrollIntoView` would move the messages too. */
function centre(row: HTMLElement | null) {
  const list = row?.parentElement;
  list?.scrollTo({ top: (row?.offsetTop ?? 0) - list.clientHeight / 3 });
}

function Step({ step, isAtHand }: { step: Api["PlanStep"]; isAtHand: boolean }) {
  const [word, Icon, look] = LOOKS[step.status];
  return (
    <li ref={isAtHand ? centre : undefined} className={`flex gap-2 ${look}`}>
      <Icon role="img" aria-label={word} className="mt-0.5" />
      <span className="min-w-0 wrap-anywhere">{step.text}</span>
    </li>
  );
}
