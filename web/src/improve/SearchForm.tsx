import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Play, TrendingUp } from "lucide-react";
import { type FormEvent, type InputHTMLAttributes, useId } from "react";
import { type Api, isMissing } from "@/api/client";
import { useProviders } from "@/api/queries";
import { Alert } from "@/kit/Alert";
import { Button } from "@/kit/Button";
import { Empty } from "@/kit/Empty";
import { Field } from "@/kit/Field";
import { Scroll } from "@/kit/Pane";
import { useDebounced } from "@/lib/hooks";
import { go } from "@/state/route";
import { inFormWords } from "./limits";
import { PlanFacts } from "./PlanFacts";
import { planOf, useStart } from "./requests";

const TEXTS = ["model", "teacher"] as const;
const NUMBERS = ["max_cost", "max_calls", "seed"] as const;

export type Typed = { [name in (typeof TEXTS | typeof NUMBERS)[number]]?: string };

export const typedFrom = (options: Record<string, unknown>): Typed =>
  Object.fromEntries([...TEXTS, ...NUMBERS].map((name) => [name, String(options[name] ?? "")]));

/** An empty field means the default. */
const optionsOf = (typed: Typed = {}): Api["NewSearch"] =>
  Object.fromEntries([
    ...TEXTS.flatMap((name) => (typed[name]?.trim() ? [[name, typed[name].trim()]] : [])),
    ...NUMBERS.flatMap((name) => (typed[name] ? [[name, Number(typed[name])]] : [])),
  ]);

type Props = { object: string; typed?: Typed; onChange: (typed?: Typed) => void; hasLast: boolean };

/** A search can start only once the plan for these very options is shown. */
export function SearchForm({ object, typed, onChange, hasLast }: Props) {
  const settled = useDebounced(typed, 400);
  const options = optionsOf(settled);
  const plan = useQuery({
    queryKey: ["definitions", "plan", object, options],
    queryFn: () => planOf(object, options),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const start = useStart(object, onChange);
  const isShown = settled === typed && plan.isSuccess && !plan.isPlaceholderData;
  const canStart = isShown && !plan.data.refusal && !start.isPending;
  const models = useId();
  const providers = useProviders().data?.filter((each) => !each.problem) ?? [];

  if (isMissing(plan.error) && !hasLast && !options.model && !options.teacher)
    return (
      <Empty
        icon={TrendingUp}
        title="Nothing to learn from yet"
        action={["Go to the cases", () => go({ part: "list" })]}
      >
        A search needs cases: the rows of a table, or answers that you have marked in the
        Transcript.
      </Empty>
    );

  const field = (name: keyof Typed, label: string, rest: InputHTMLAttributes<HTMLInputElement>) => (
    <Field
      label={label}
      value={typed?.[name] ?? ""}
      onChange={({ target }) => onChange({ ...typed, [name]: target.value })}
      {...rest}
    />
  );
  function submit(event: FormEvent) {
    event.preventDefault();
    if (canStart) start.mutate(options);
  }
  return (
    <Scroll className="@container p-3">
      <form onSubmit={submit} className="max-w-3xl space-y-3">
        <p className="text-muted">
          A search tries examples and a teacher's rewrites of the prompt, and proves the best on
          rows that it never saw. Nothing changes until you apply it.
        </p>
        <div className="grid gap-3 @md:grid-cols-2">
          {field("model", "Model", { list: models, placeholder: "The object's own" })}
          {field("teacher", "Teacher", { list: models, placeholder: "The same model" })}
        </div>
        <datalist id={models}>
          {providers.flatMap(({ name, models }) =>
            models.map((id) => <option key={`${name}:${id}`} value={`${name}:${id}`} />),
          )}
        </datalist>
        <div className="grid grid-cols-3 gap-3">
          {field("max_cost", "Dollar limit", {
            type: "number",
            min: 0,
            step: "any",
            placeholder: String(plan.data?.max_cost ?? ""),
          })}
          {field("max_calls", "Call limit", {
            type: "number",
            min: 1,
            placeholder: String(plan.data?.max_calls ?? ""),
          })}
          {field("seed", "Seed", { type: "number", placeholder: "0" })}
        </div>
        <section aria-label="Plan" aria-live="polite" aria-busy={!isShown && !plan.error}>
          {plan.error ? (
            <Alert links={false}>{plan.error.message}</Alert>
          ) : !plan.data ? (
            <p className="text-muted">Making the plan…</p>
          ) : plan.data.refusal ? (
            <Alert warning>{inFormWords(plan.data.refusal)}</Alert>
          ) : (
            <PlanFacts plan={plan.data} />
          )}
        </section>
        <Alert>{start.error?.message}</Alert>
        <div className="flex justify-end gap-2">
          {hasLast && <Button onClick={() => onChange()}>Back to the last search</Button>}
          <Button type="submit" icon={Play} look="primary" disabled={!canStart}>
            Start the search
          </Button>
        </div>
      </form>
    </Scroll>
  );
}
