import { useQuery } from "@tanstack/react-query";
import type { Api } from "@/api/client";
import { Alert } from "@/kit/Alert";
import { Badge } from "@/kit/Badge";
import { Diff } from "@/kit/Code";
import { Fold } from "@/kit/Fold";
import { Loaded } from "@/kit/Loaded";
import { Paged } from "@/kit/More";
import { grouped, plural } from "@/lib/format";
import { changesQuery } from "./queries";

// More would push the run's answer out of view.
const LINES_UNFOLDED = 20;

/** The files that a tree changed. Their diffs are unfolded if all of them together are short. */
export function FileList({ run }: { run: string }) {
  return (
    <Loaded query={useQuery(changesQuery(run))}>
      {({ files, count, state, caches, notes, workdir }) => {
        const lines = files.reduce((sum, file) => sum + file.diff.split("\n").length + 2, 0);
        return (
          <>
            <Paged items={files}>
              {(file) => (
                <File
                  key={file.path}
                  file={file}
                  open={lines <= LINES_UNFOLDED}
                  isUndone={state === "partly_undone" && !!file.undone}
                />
              )}
            </Paged>
            <p className="text-xs text-muted wrap-anywhere">
              In <code>{workdir}</code>.
              {count > files.length &&
                ` Only the first ${grouped(files.length)} are listed. Undo covers all.`}
              {caches > 0 && ` Not listed: ${plural(caches, "file")} in caches.`}
            </p>
            <Notes notes={notes} />
          </>
        );
      }}
    </Loaded>
  );
}

export const Notes = ({ notes }: { notes: string[] }) => <Alert warning>{notes.join("\n")}</Alert>;

type Props = { file: Api["FileChange"]; open: boolean; isUndone: boolean };

function File({ file, open, isUndone }: Props) {
  const summary = (
    <>
      <span className="min-w-0 flex-1 font-mono text-xs wrap-anywhere">{file.path}</span>
      {isUndone && <Badge>undone</Badge>}
      {file.change !== "modified" && (
        <Badge tone={file.change === "added" ? "accent" : "bad"}>{file.change}</Badge>
      )}
      {!!file.added && <code className="text-xs text-accent">+{grouped(file.added)}</code>}
      {!!file.removed && <code className="text-xs text-bad">-{grouped(file.removed)}</code>}
    </>
  );
  return (
    <Fold summary={summary} open={open && !!(file.diff || file.note)}>
      {(file.note || !file.diff) && (
        <p className="text-xs text-muted">{file.note || "There are no lines to show."}</p>
      )}
      {file.diff && <Diff text={file.diff} />}
    </Fold>
  );
}
