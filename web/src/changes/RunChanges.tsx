import { FileDiff, Redo2, Undo2 } from "lucide-react";
import type { Api } from "@/api/client";
import { Badge } from "@/kit/Badge";
import { Button } from "@/kit/Button";
import { Fold } from "@/kit/Fold";
import { plural } from "@/lib/format";
import { show } from "@/state/overlays";
import { FileList } from "./FileList";

/** What a tree changed. Its diffs are asked for only while it is unfolded. */
export function RunChanges({ of, open }: { of: Api["ChangeSummary"]; open: boolean }) {
  const { root_run_id: run, count, state } = of;
  const summary = (
    <>
      <FileDiff className="text-muted" />
      <span className="flex min-w-0 flex-wrap items-center gap-x-2">
        <span className="font-medium">
          {count ? `${plural(count, "file")} changed` : "Changes were not recorded"}
        </span>
        {state === "undone" && <Badge>Undone</Badge>}
        {state === "partly_undone" && <Badge tone="warn">Partly undone</Badge>}
      </span>
    </>
  );
  const tools = (
    <>
      {state !== "undone" && (
        <Button icon={Undo2} onClick={() => show("undo", run)}>
          Undo
        </Button>
      )}
      {state !== "applied" && (
        <Button icon={Redo2} onClick={() => show("redo", run)}>
          Redo
        </Button>
      )}
    </>
  );
  return (
    <article aria-label="Changed files" className="my-1 rounded-lg border p-1">
      <Fold summary={summary} tools={count > 0 && tools} open={open}>
        <FileList run={run} />
      </Fold>
    </article>
  );
}
