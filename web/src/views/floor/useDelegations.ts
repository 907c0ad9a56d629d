import { type Edge, MarkerType } from "@xyflow/react";
import { useMemo } from "react";
import type { Pair } from "@/lib/layers";
import { usePulses, useServer } from "@/state/live";

/** The delegations that definitions declare, and the edges to draw, lit where a call flows. */
export function useDelegations() {
  const objects = useServer((state) => state.objects);
  const runs = useServer((state) => state.runs);
  const { pulses } = usePulses();

  const declared = useMemo(() => {
    const names = new Set(objects.map((object) => object.name));
    return objects.flatMap(({ name, capabilities }) =>
      capabilities.filter((each) => names.has(each)).map((each): Pair => [name, each]),
    );
  }, [objects]);

  const edges = useMemo(() => {
    const flowing = runs.flatMap((run): Pair[] =>
      run.parent_run_id ? [[run.source, run.po_name]] : [],
    );
    const all = [
      ...declared.map((pair) => edge(pair, false)),
      ...[...flowing, ...pulses].map((pair) => edge(pair, true)),
    ];
    return [...new Map(all.map((each) => [each.id, each])).values()];
  }, [declared, runs, pulses]);

  return { declared, edges };
}

function edge([source, target]: Pair, animated: boolean): Edge {
  const color = `var(--color-${animated ? "accent" : "edge"})`;
  return {
    id: `${source} ${target}`,
    source,
    target,
    animated,
    selectable: false,
    ariaLabel: `${source} ${animated ? "is delegating" : "can delegate"} to ${target}`,
    markerEnd: {
      type: MarkerType.ArrowClosed,
      color,
      width: 18,
      height: 18,
      markerUnits: "userSpaceOnUse",
    },
  };
}
