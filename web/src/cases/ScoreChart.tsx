import type { ReactNode } from "react";
import type { Api } from "@/api/client";
import { grouped } from "@/lib/format";

type Score = Api["Score"];

/** A `faint` row is one that matters less, such as a candidate that fell behind. */
export type ScoreRow = { name: ReactNode; score: Score; faint?: boolean };

const rateOf = ({ passed = 0, total = 0 }: Score) => (total ? passed / total : 0);
const percent = (share: number) => `${Math.round(share * 100)}%`;
const at = (share: number) => `${share * 100}%`;

export const scoreText = (score: Score) =>
  `${grouped(score.passed ?? 0)} of ${grouped(score.total ?? 0)} (${percent(rateOf(score))})`;

const intervalText = ({ low, high }: Score) => `${percent(low)} to ${percent(high)}`;

type Props = {
  title: string;
  rows: ScoreRow[];
  /** It is drawn as a dashed line through every row. */
  baseline?: Score;
  /** For one of several that stand together, and share a legend. */
  bare?: boolean;
};

/** Pass rates as dots on their 95% intervals. Each row also has its figures as text. */
export function ScoreChart({ title, rows, baseline, bare }: Props) {
  return (
    <figure aria-label={title} className="@container tabular-nums">
      {rows.map(({ name, score, faint }, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: rows are only added, and may share a name
        <div key={index} className={`${COLUMNS} items-center`}>
          <span className="py-0.5 normal-nums wrap-anywhere">{name}</span>
          <span
            className={`relative min-h-5 self-stretch border-x @max-lg:order-last @max-lg:col-span-2 ${faint ? "text-muted" : "text-accent"}`}
          >
            <span className="absolute inset-y-0 left-1/2 border-l" />
            {baseline && (
              <span
                className="absolute inset-y-0 border-l border-dashed border-muted"
                style={{ left: at(rateOf(baseline)) }}
              />
            )}
            <span
              className="absolute top-1/2 h-1.5 -translate-y-1/2 rounded-full bg-current opacity-35"
              style={{ left: at(score.low), right: at(1 - score.high) }}
            />
            <span
              className={`absolute top-1/2 size-2.5 -translate-1/2 rounded-full border-2 border-current ${faint ? "bg-surface" : "bg-current"}`}
              style={{ left: at(rateOf(score)) }}
            />
          </span>
          <span className="flex justify-end gap-2 text-xs whitespace-nowrap">
            {scoreText(score)}
            <span title="95% interval" className="text-right text-muted @lg:w-20">
              {intervalText(score)}
            </span>
          </span>
        </div>
      ))}
      {!bare && (
        <div aria-hidden className={`${COLUMNS} text-xs text-muted`}>
          <span className="flex justify-between @max-lg:col-span-2 @lg:col-start-2">
            <span className="w-8">0%</span>
            <span>50%</span>
            <span className="w-8 text-right">100%</span>
          </span>
          <span className="text-right @max-lg:hidden">95% interval</span>
        </div>
      )}
    </figure>
  );
}

const COLUMNS = "grid grid-cols-[1fr_auto] gap-x-3 @lg:grid-cols-[1fr_1fr_13rem]";

/** A score before and after a change, on the same cases. */
export function BeforeAndAfter({ before, after }: { before: Score; after: Score }) {
  const rows = [
    { name: "Before", score: before, faint: true },
    { name: "After", score: after },
  ];
  return <ScoreChart title="Before and after" rows={rows} baseline={before} />;
}
