import { useQuery } from "@tanstack/react-query";
import { Coins } from "lucide-react";
import { type Api, api, data } from "@/api/client";
import { Beside } from "@/kit/Beside";
import { Empty } from "@/kit/Empty";
import { Link } from "@/kit/Link";
import { Loaded } from "@/kit/Loaded";
import { Pane, Scroll } from "@/kit/Pane";
import { plural } from "@/lib/format";
import { useServer } from "@/state/live";
import { type Route, useRoute } from "@/state/route";
import { Budget } from "./Budget";
import { Chart } from "./Chart";
import { SpendRuns } from "./SpendRuns";
import { MEASURES, type Measure, ranked, sum, sumBy } from "./sums";
import { Table } from "./Table";

const GROUPS = { object: "Object", model: "Model", day: "Day" };
const PERIODS = { 7: "7 days", 30: "30 days", 90: "90 days" };
const TITLES = Object.fromEntries(Object.entries(MEASURES).map(([key, each]) => [key, each.title]));

const among = (options: object, key = "") => (Object.hasOwn(options, key) ? key : undefined);

export function Spend() {
  const by = useRoute((route) => among(GROUPS, route.by) ?? "object");
  const days = useRoute((route) => Math.floor(Math.min(Math.abs(Number(route.days)), 366)) || 30);
  const row = useRoute((route) => route.row);
  const calls = useServer((state) => state.spend.today.model_calls);
  const params = { query: { days, by: by === "model" ? by : "object" } } as const;
  const query = useQuery({
    queryKey: ["spend", params],
    queryFn: () => data(api.GET("/api/spend", { params })),
    // Not at each event, which in a busy environment would keep the server adding up.
    refetchInterval: ({ state }) =>
      state.data && callsToday(state.data) === calls ? 60_000 : 1500,
  });
  const chosen = useRoute((route) => among(MEASURES, route.measure) as Measure | undefined);
  const isFree = query.data?.rows.length && !query.data.rows.some((each) => each.cost_usd);
  const measure = chosen ?? (isFree ? "calls" : "cost");
  return (
    <Beside id="spend" size="36%">
      <Pane title="Spend">
        <Scroll className="@container">
          <div className="mx-auto max-w-5xl space-y-4 p-4">
            <Budget />
            <div className="flex flex-wrap justify-between gap-2 border-t pt-4">
              <Choice label="Measure" name="measure" options={TITLES} value={measure} />
              <Choice label="By" name="by" options={GROUPS} value={by} also={{ row: undefined }} />
              <Choice label="Period" name="days" options={PERIODS} value={String(days)} />
            </div>
            <Loaded query={query}>
              {(spending) => <Figures spending={spending} by={by} measure={measure} row={row} />}
            </Loaded>
          </div>
        </Scroll>
      </Pane>
      {!!row && <SpendRuns by={by} days={days} row={row} />}
    </Beside>
  );
}

const callsToday = ({ days, rows }: Api["Spending"]) =>
  sum(rows.filter((row) => row.day === days.at(-1))).calls;

type FiguresProps = { spending: Api["Spending"]; by: string; measure: Measure; row?: string };

function Figures({ spending, by, measure, row }: FiguresProps) {
  const { days, rows } = spending;
  const total = sum(rows);
  if (!total.calls) {
    return (
      <Empty icon={Coins} title={`No model calls in ${plural(days.length, "day")}`}>
        What each object and model uses is charted here, day by day.
      </Empty>
    );
  }
  const isByDay = by === "day";
  const sums = sumBy(rows, (each) => (isByDay ? each.day : each.name));
  const listed = isByDay ? [...sums].reverse() : ranked(sums, measure);
  const names = listed.filter(([, used]) => MEASURES[measure].of(used)).map(([name]) => name);
  return (
    <>
      {names.length ? (
        <Chart spending={spending} measure={measure} names={isByDay ? [] : names} chosen={row} />
      ) : (
        <p className="py-8 text-center text-muted">
          These calls have no {measure} to chart. Choose Calls.
        </p>
      )}
      {total.unpriced_calls > 0 && (
        <p className="text-xs text-muted">
          {plural(total.unpriced_calls, "call")} went to models with no known price. A cost with +
          leaves them out, and dollar limits do not bind them.
        </p>
      )}
      <Table by={by} sums={listed} chosen={row} drawn={isByDay ? 0 : names.length} />
      <p className="text-xs text-muted">
        All workspaces count. An object's figures include the checks of its changes, but not its
        delegates, nor cases that you run yourself.
      </p>
    </>
  );
}

type ChoiceProps = {
  label: string;
  name: keyof Route;
  options: Record<string, string>;
  value: string;
  also?: Partial<Route>;
};

function Choice({ label, name, options, value, also }: ChoiceProps) {
  return (
    <nav aria-label={label} className="flex rounded-lg bg-raised p-0.5">
      {Object.entries(options).map(([key, title]) => (
        <Link
          key={key}
          to={{ ...also, [name]: key }}
          aria-current={key === value}
          className="rounded-md border border-transparent px-2.5 py-0.5 font-medium text-muted hover:text-ink aria-[current=true]:border-line aria-[current=true]:bg-surface aria-[current=true]:text-ink"
        >
          {title}
        </Link>
      ))}
    </nav>
  );
}
