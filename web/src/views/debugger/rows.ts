// A timeline's steps as the rows of a tree.
import type { Api } from "@/api/client";
import { hasWords } from "@/kit/Filter";

type Step = Api["Step"];

export type Row = {
  step: Step;
  /** Its place in time, from 1, by which a fork and the command line name it. */
  number: number;
  /** The ids of the calls that it is beneath, outermost first. */
  callers: number[];
  /** The steps of the runs that it began, and of theirs. */
  beneath: Step[];
};

export const hasFailed = (step: Step) => step.status === "error" && !step.cancelled;

export const numberOf = (step: Step, { steps }: Api["Timeline"]) =>
  steps.findIndex((each) => each.id === step.id) + 1;

export const rootOf = ({ runs, root_run_id }: Api["Timeline"]) =>
  runs.find((run) => run.run_id === root_run_id) as Api["Run"];

/** The requests of the tree that wait for a person. */
export const openRequests = ({ runs }: Api["Timeline"]) =>
  runs.flatMap((run) => run.requests.filter((each) => each.run_id === run.run_id));

export const asks = (step: Step, open: Api["Request"][]) =>
  open.some((request) => step.request_ids?.includes(request.id));

export function titleOf({ kind, name, po_name, retry_of }: Step) {
  const titles = {
    message: retry_of ? `Retry of ${po_name}` : `${name} → ${po_name}`,
    model: "Model call",
    summary: "Summary",
    call: name,
    ending: `${po_name} ${name === "completed" ? "answers" : name}`,
  };
  return titles[kind];
}

/** What a step did, or else what it was given and why it failed. */
export function gistOf(step: Step) {
  const effects = step.request_ids?.length ? "" : step.effects.join(", ");
  if (hasFailed(step) && step.result) return `${step.summary} → ${step.result}`;
  return effects || step.summary;
}

/** Each run's steps in order, with a child run's beneath the call that began it. */
export function treeRows({ steps, root_run_id }: Api["Timeline"]) {
  const byRun = new Map<string, [Step, number][]>();
  for (const [index, step] of steps.entries()) {
    if (!byRun.has(step.run_id)) byRun.set(step.run_id, []);
    byRun.get(step.run_id)?.push([step, index + 1]);
  }
  const rows = (run: string, callers: number[]): Row[] =>
    (byRun.get(run) ?? []).flatMap(([step, number]) => {
      const below = step.child_run_ids.flatMap((child) => rows(child, [...callers, step.id]));
      return [{ step, number, callers, beneath: below.map((row) => row.step) }, ...below];
    });
  return rows(root_run_id, []);
}

/** A filter also looks into what is folded. It takes words, `failed`, or a number after `#`. */
export function shownRows(rows: Row[], folded: number[], typed: string) {
  const filter = typed.trim();
  if (!filter) return rows.filter((row) => !row.callers.some((id) => folded.includes(id)));
  if (/^#\d+$/.test(filter)) return rows.filter((row) => `#${row.number}` === filter);
  return rows.filter(({ step }) => {
    const { po_name, summary, result, effects } = step;
    const state = hasFailed(step) ? "failed error" : "";
    return hasWords([titleOf(step), po_name, summary, result, ...effects, state].join(" "), filter);
  });
}

/** The first of `wanted` below the chosen row, or else the first of all. */
export function nextOf(wanted: Row[], rows: Row[], chosen?: number) {
  const after = rows.slice(rows.findIndex((row) => row.step.id === chosen) + 1);
  return after.find((row) => wanted.includes(row)) ?? wanted[0];
}
