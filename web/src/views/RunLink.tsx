import type { ReactNode } from "react";
import type { Api } from "@/api/client";
import { Ago } from "@/kit/Ago";
import { Link } from "@/kit/Link";
import { Status } from "@/kit/Status";
import type { Route } from "@/state/route";
import { runRoute } from "@/state/threads";

type Props = {
  run: Api["RunRef"] & { po_name: string };
  /** Where it leads, beside selecting the run. */
  to?: Partial<Route>;
  current?: boolean;
  /** A second line. */
  children?: ReactNode;
};

/** A run, as a row of a list. */
export function RunLink({ run, to = { view: "debugger" }, current, children }: Props) {
  return (
    <Link to={{ ...runRoute(run), ...to }} aria-current={current} className="row">
      <Status brief of={run.status} />
      <span className="min-w-0 flex-1">
        <span className="block truncate">{run.summary}</span>
        {children && (
          <span className="flex justify-between gap-2 text-xs text-muted">
            <span className="truncate">{children}</span>
            <Ago time={run.created_at} />
          </span>
        )}
      </span>
      {!children && <Ago time={run.created_at} />}
    </Link>
  );
}
