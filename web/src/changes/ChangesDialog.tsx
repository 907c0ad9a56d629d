import { useQuery } from "@tanstack/react-query";
import { useSubmit } from "@/api/changes";
import { type Api, api, cache, data } from "@/api/client";
import { refresh } from "@/api/staleness";
import { Alert } from "@/kit/Alert";
import { Badge } from "@/kit/Badge";
import { Button } from "@/kit/Button";
import { Dialog } from "@/kit/Dialog";
import { Loaded } from "@/kit/Loaded";
import { Paged } from "@/kit/More";
import { plural } from "@/lib/format";
import { useSeen } from "@/lib/hooks";
import { useObjectName } from "@/state/live";
import { notify } from "@/state/notices";
import { hide, useOverlays } from "@/state/overlays";
import { useThreadChoice } from "@/state/threads";
import { FileList, Notes } from "./FileList";
import { putBack, runFor, threadChanges, type UndoOptions, type Verb } from "./queries";

const WORDS = {
  diff: ["Changed files", "No run in this thread has changed files."],
  undo: ["Undo file changes", "This thread has no changes to files that are left to undo."],
  redo: ["Redo file changes", "Nothing in this thread has been undone."],
} as const;

// The most that one request may name.
const MOST_PATHS = 1000;

/** Read once as the dialog opens, so that nothing changes under the pointer. */
const ONCE = { gcTime: 0, staleTime: "static" } as const;

/** For the run whose button opened it, or else for the next one in the Transcript's thread. */
export function ChangesDialog({ verb }: { verb: Verb | "diff" }) {
  const given = useOverlays((overlays) => overlays.about);
  const { shown: thread, loading } = useThreadChoice(useObjectName() ?? "");
  const chosen = useQuery({
    queryKey: ["chosen run", verb, given ?? thread],
    queryFn: async () => {
      const run_id = given ?? (thread && runFor(verb, await threadChanges(thread))?.root_run_id);
      return run_id ? data(api.GET("/api/runs/{run_id}", { params: { path: { run_id } } })) : null;
    },
    enabled: !loading,
    ...ONCE,
  });
  const [title, nothing] = WORDS[verb];
  return (
    <Dialog title={title} onClose={hide} unfocused>
      <Loaded query={chosen}>
        {(run) =>
          run ? (
            <>
              <p className="truncate text-muted">For: {run.summary}</p>
              {verb === "diff" ? (
                <FileList run={run.run_id} />
              ) : (
                <Undo verb={verb} run={run.run_id} />
              )}
            </>
          ) : (
            <p className="text-muted">{nothing}</p>
          )
        }
      </Loaded>
    </Dialog>
  );
}

/** Shows what would happen, does it, and stays open if there were conflicts. */
function Undo({ verb, run }: { verb: Verb; run: string }) {
  const preview = useQuery({
    queryKey: ["dry run", verb, run],
    queryFn: () => putBack(verb, run, { dry_run: true }),
    ...ONCE,
  });
  const act = useSubmit((options: UndoOptions) => putBack(verb, run, options), {
    onSuccess: (report) => {
      refresh("changes");
      if (report.files.some(isConflict)) return cache.setQueryData(["dry run", verb, run], report);
      notify(report.summary);
      hide();
    },
  });
  // Overwrite takes the place of the button that was just pressed.
  const isReady = useSeen(String(preview.dataUpdatedAt)) && !act.isPending;
  return (
    <Loaded query={preview}>
      {({ summary, files, notes, dry_run }) => {
        const [conflicts, others] = [files.filter(isConflict), files.filter((f) => !isConflict(f))];
        const paths = conflicts
          .filter((file) => file.forceable)
          .map((file) => file.path)
          .slice(0, MOST_PATHS);
        const canAct = dry_run && others.length > 0;
        const canForce = !canAct && paths.length > 0;
        return (
          <>
            <p role="status">{summary}</p>
            <div className="max-h-[40dvh] overflow-y-auto">
              <Paged items={[...conflicts, ...others]}>
                {(file) => <Outcome key={file.path} file={file} isDone={!dry_run} />}
              </Paged>
            </div>
            <Notes notes={notes} />
            {canForce && (
              <p className="text-muted">
                Overwriting drops the later edits. Redo brings them back.
              </p>
            )}
            <Alert>{act.error?.message}</Alert>
            <div className="flex flex-wrap justify-end gap-2">
              <Button onClick={hide}>
                {canAct ? "Cancel" : canForce ? "Keep later edits" : "OK"}
              </Button>
              {canAct && (
                <Button look="primary" disabled={!isReady} onClick={() => act.mutate({})}>
                  {verb === "undo" ? "Undo" : "Redo"}
                </Button>
              )}
              {canForce && (
                <Button
                  look="danger"
                  disabled={!isReady}
                  onClick={() => act.mutate({ force: true, paths })}
                >
                  Overwrite {plural(paths.length, "file")}
                </Button>
              )}
            </div>
          </>
        );
      }}
    </Loaded>
  );
}

const isConflict = (file: Api["FileOutcome"]) => file.outcome === "conflict";

const TO_DO = { restored: "restore", removed: "remove", merged: "merge", conflict: "conflict" };

function Outcome({ file, isDone }: { file: Api["FileOutcome"]; isDone: boolean }) {
  return (
    <div className="flex items-start gap-2 py-0.5">
      <span className="w-20 shrink-0">
        <Badge tone={isConflict(file) ? "warn" : "plain"}>
          {isDone ? file.outcome : TO_DO[file.outcome]}
        </Badge>
      </span>
      <span className="min-w-0 wrap-anywhere">
        <code className="text-xs">{file.path}</code>{" "}
        <span className="text-xs text-muted">{file.reason}</span>
      </span>
    </div>
  );
}
