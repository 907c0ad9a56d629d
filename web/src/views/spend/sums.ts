// The server's rows, added up for the chart and the table.
import type { Api } from "@/api/client";
import { amount, dollars } from "@/lib/format";

export type Used = Api["Used"];
export type Measure = keyof typeof MEASURES;

const NOTHING: Used = {
  calls: 0,
  unpriced_calls: 0,
  input_tokens: 0,
  output_tokens: 0,
  cached_tokens: 0,
  cost_usd: 0,
};
const COUNTS = Object.keys(NOTHING) as (keyof Used)[];

export function sum(rows: Partial<Used>[]) {
  const total = { ...NOTHING };
  for (const row of rows) for (const count of COUNTS) total[count] += row[count] ?? 0;
  return total;
}

export function sumBy(rows: Api["DaySpend"][], key: (row: Api["DaySpend"]) => string) {
  const sums = new Map<string, Used>();
  for (const row of rows) sums.set(key(row), sum([sums.get(key(row)) ?? NOTHING, row]));
  return sums;
}

/** Calls are never said to have cost $0: they were free, or nobody knows. */
export function cost({ calls, unpriced_calls, cost_usd }: Used) {
  if (!cost_usd && calls) return unpriced_calls ? "no price" : "free";
  const known = cost_usd && cost_usd < 0.0001 ? "<$0.0001" : dollars(cost_usd);
  return unpriced_calls ? `${known}+` : known;
}

const tokens = (used: Used) => used.input_tokens + used.output_tokens;

export const cachedShare = ({ cached_tokens, input_tokens }: Used) =>
  input_tokens ? `${Math.round((100 * cached_tokens) / input_tokens)}%` : "–";

export const MEASURES = {
  cost: {
    title: "Cost",
    of: (used: Used) => used.cost_usd,
    text: cost,
    tick: (value: number) => `$${Number(value.toPrecision(3))}`,
  },
  calls: {
    title: "Calls",
    of: (used: Used) => used.calls,
    text: (used: Used) => used.calls.toLocaleString("en"),
    tick: amount,
  },
  tokens: { title: "Tokens", of: tokens, text: (used: Used) => amount(tokens(used)), tick: amount },
};

/** Largest first. Among those that cost nothing, the busiest. */
export function ranked(sums: Map<string, Used>, measure: Measure) {
  const { of } = MEASURES[measure];
  return [...sums].sort(([, a], [, b]) => of(b) - of(a) || b.calls - a.calls);
}

/** The top of an axis: a round number whose half is round too. */
export function ceiling(most: number, whole: boolean) {
  const power = 10 ** Math.floor(Math.log10(most));
  const tops = [1, 2, 3, 4, 6, 8, 10].map((step) => step * power);
  return tops.find((top) => top >= most && !(whole && top % 2)) ?? most;
}

/** In the address: `NAME`, `@DAY` or `NAME@DAY`. */
export const rowOf = (name = "", day?: string) => (day ? `${name}@${day}` : name);

export function parseRow(row: string) {
  const [, name, day] = /^(.*?)(?:@(\d{4}-\d\d-\d\d))?$/s.exec(row) ?? [];
  return { name: name || undefined, day };
}

const DAY = { month: "short", day: "numeric", timeZone: "UTC" } as const;

export const dayName = (day: string) =>
  Date.parse(day) >= 0 ? new Date(day).toLocaleDateString("en", DAY) : day;
