import type { Api } from "@/api/client";
import { Link } from "@/kit/Link";
import { plural } from "@/lib/format";
import { ceiling, dayName, MEASURES, type Measure, rowOf, sumBy } from "./sums";

const MARK = "color-mix(in srgb, var(--color-surface) 60%, transparent)";
const stripes = (angle: number) =>
  `repeating-linear-gradient(${angle}deg, ${MARK} 0 1.5px, transparent 0 5px)`;

// Each series has a pattern as well as a colour. More than these could not be told apart.
const FILLS = [
  "var(--color-accent)",
  `${stripes(45)}, light-dark(#b4610a, #e8a04c)`,
  `radial-gradient(${MARK} 1.3px, transparent 0) 0 0 / 5px 5px, light-dark(#3563c4, #82a7f5)`,
  `${stripes(0)}, light-dark(#a23b82, #e58fca)`,
  `${stripes(45)}, ${stripes(-45)}, light-dark(#55761a, #a9c96a)`,
  `${stripes(90)}, light-dark(#6a4bc0, #b29cf2)`,
];
const OTHERS = `${stripes(-45)}, var(--color-edge)`;
const LABELS = 5;

/** `place` is the series' rank, from 0. */
export function Swatch({ place }: { place: number }) {
  return (
    <span className="size-3.5 shrink-0 rounded-sm" style={{ background: FILLS[place] ?? OTHERS }} />
  );
}

type Props = {
  spending: Api["Spending"];
  measure: Measure;
  /** The series, largest first. With none, a day is one bar. */
  names: string[];
  chosen?: string;
};

/** The table below has the same figures, and the keyboard's way to their runs. */
export function Chart({ spending: { days, rows }, measure, names, chosen }: Props) {
  const { title, of, text, tick } = MEASURES[measure];
  const drawn = names.slice(0, FILLS.length);
  const others = plural(names.length - drawn.length, "other");
  const parts = sumBy(rows, ({ name, day }) => rowOf(drawn.includes(name) ? name : "", day));
  const most = Math.max(...[...sumBy(rows, (row) => row.day).values()].map(of));
  const top = ceiling(most, measure !== "cost");
  const gap = Math.ceil(days.length / LABELS);

  const segment = (day: string, name: string, place: number) => {
    const [row, used] = [rowOf(name, day), parts.get(rowOf(name, day))];
    if (!used || !of(used)) return null;
    const label = `${dayName(day)}, ${name || (names.length ? others : "all")}: ${text(used)}`;
    const isChosen = [row, name, rowOf("", day)].includes(chosen ?? row);
    return (
      <Link
        key={name}
        to={{ row }}
        tabIndex={-1}
        title={label}
        aria-label={label}
        className={`min-h-0.5 shrink-0 border-t border-surface hover:opacity-75 ${isChosen ? "" : "opacity-30"}`}
        style={{ height: `${(100 * of(used)) / top}%`, background: FILLS[place] ?? OTHERS }}
      />
    );
  };

  return (
    <figure aria-label={`${title} by day`} className="space-y-2 text-xs text-muted tabular-nums">
      <div className="grid grid-cols-[auto_1fr] gap-x-2 gap-y-1.5 pt-2">
        <div className="-my-2 flex flex-col justify-between text-right leading-4">
          <span>{tick(top)}</span>
          <span>{tick(top / 2)}</span>
          <span>0</span>
        </div>
        <div className="relative flex h-44 min-w-0 border-t border-b border-b-edge">
          <span className="absolute inset-x-0 top-1/2 border-t" />
          {days.map((day) => (
            <div key={day} className="relative flex min-w-0 flex-1 justify-center">
              <div className="flex w-4/5 max-w-14 flex-col-reverse">
                {[...drawn, ""].map((name, place) => segment(day, name, place))}
              </div>
            </div>
          ))}
        </div>
        <div className="col-start-2 flex min-w-0">
          {days.map((day, index) => (
            <span
              key={day}
              className={`flex w-0 flex-1 justify-center whitespace-nowrap ${days.length > 10 ? "last:justify-end" : ""}`}
            >
              {(days.length - 1 - index) % gap === 0 && dayName(day)}
            </span>
          ))}
        </div>
      </div>
      <figcaption className="normal-nums flex flex-wrap gap-x-4 gap-y-1">
        {[...drawn, ...(names.length > drawn.length ? [others] : [])].map((name, place) => (
          <span key={name} className="flex min-w-0 items-center gap-1.5">
            <Swatch place={place} />
            <span className="truncate">{name}</span>
          </span>
        ))}
        <span className="ml-auto">Days in UTC</span>
      </figcaption>
    </figure>
  );
}
