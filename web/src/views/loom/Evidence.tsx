import { useQuery } from "@tanstack/react-query";
import { type Api, api, data } from "@/api/client";
import { Badge } from "@/kit/Badge";
import { Scroll } from "@/kit/Pane";
import { Columns } from "@/kit/Split";
import { RunLink } from "../RunLink";
import { factId, TARGETS, THINGS } from "./weave";

type Props = { facts: Api["Edge"][]; chosen: string; onChoose: (id: string) => void };

/** The edges as a list, and the runs behind the chosen one. */
export function Evidence({ facts, chosen, onChoose }: Props) {
  const fact = facts.find((each) => factId(each) === chosen);
  const list = (
    <Scroll className="p-1.5">
      {facts.map((each) => {
        const Icon = THINGS[TARGETS[each.kind]];
        return (
          <button
            key={factId(each)}
            type="button"
            aria-current={each === fact}
            onClick={() => onChoose(factId(each))}
            className="row"
          >
            <Icon className="text-muted" />
            <span className="flex-1 truncate">
              {each.po_name}{" "}
              <span className="text-muted">
                {each.kind === "delegates" ? "delegates to" : each.kind}
              </span>{" "}
              {each.target}
            </span>
            <Badge>×{each.count}</Badge>
          </button>
        );
      })}
    </Scroll>
  );
  return (
    <Columns
      id="evidence"
      panes={{ Edges: list, "Runs of the edge": fact && <Runs fact={fact} /> }}
    />
  );
}

function Runs({ fact: { po_name, kind, target, runs } }: { fact: Api["Edge"] }) {
  const params = { path: { po_name }, query: { kind, target } };
  const all = useQuery({
    queryKey: ["loom", po_name, kind, target],
    queryFn: async () =>
      (await data(api.GET("/api/prompt_objects/{po_name}/loom/runs", { params }))).runs,
  });
  return (
    <Scroll className="p-1.5">
      {(all.data ?? runs).map((run) => (
        <RunLink key={run.run_id} run={{ ...run, po_name }} />
      ))}
    </Scroll>
  );
}
