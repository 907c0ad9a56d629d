import { Link } from "@/kit/Link";
import { amount } from "@/lib/format";
import { Swatch } from "./Chart";
import { cachedShare, cost, dayName, MEASURES, rowOf, sum, type Used } from "./sums";

type Props = {
  by: string;
  sums: [name: string, used: Used][];
  chosen?: string;
  /** How many of the first rows are series in the chart. */
  drawn: number;
};

const WIDE = "@max-lg:hidden";

export function Table({ by, sums, chosen, drawn }: Props) {
  return (
    <table className="w-full text-right tabular-nums [&_:is(td,th)]:px-2 [&_:is(td,th)]:py-1.5">
      <thead className="eyebrow whitespace-nowrap">
        <tr className="border-b *:font-semibold">
          <th className="w-full text-left">{by}</th>
          <th>Cost</th>
          <th>Calls</th>
          <th className={WIDE}>Tokens in</th>
          <th className={WIDE}>Out</th>
          <th className="@lg:hidden">Tokens</th>
          <th title="The share of input tokens that were read from a cache">Cached</th>
        </tr>
      </thead>
      <tbody>
        {sums.map(([name, used], place) => {
          const row = by === "day" ? rowOf("", name) : name;
          return (
            <tr
              key={name}
              className={`relative ${row === chosen ? "bg-accent-soft" : "hover:bg-raised"}`}
            >
              <th scope="row" className="max-w-0 text-left font-medium normal-nums">
                <Link
                  to={{ row }}
                  title={name}
                  aria-current={row === chosen}
                  className="flex items-center gap-2 after:absolute after:inset-0"
                >
                  {place < drawn ? (
                    <Swatch place={place} />
                  ) : (
                    drawn > 0 && <span className="w-3.5 shrink-0" />
                  )}
                  <span className="wrap-anywhere">{by === "day" ? dayName(name) : name}</span>
                </Link>
              </th>
              <Cells used={used} />
            </tr>
          );
        })}
      </tbody>
      <tfoot className="border-t font-semibold">
        <tr>
          <th scope="row" className="text-left font-semibold">
            Total
          </th>
          <Cells used={sum(sums.map(([, used]) => used))} />
        </tr>
      </tfoot>
    </table>
  );
}

function Cells({ used }: { used: Used }) {
  return (
    <>
      <td className={`whitespace-nowrap ${used.cost_usd ? "" : "text-muted"}`}>{cost(used)}</td>
      <td>{MEASURES.calls.text(used)}</td>
      <td className={WIDE}>{amount(used.input_tokens)}</td>
      <td className={WIDE}>{amount(used.output_tokens)}</td>
      <td className="@lg:hidden">{MEASURES.tokens.text(used)}</td>
      <td>{cachedShare(used)}</td>
    </>
  );
}
