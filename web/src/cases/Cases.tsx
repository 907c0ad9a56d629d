import { FlaskConical, Play, Plus, Square, Wrench } from "lucide-react";
import { useState } from "react";
import { useChange } from "@/api/changes";
import { type Api, api, data, Refused } from "@/api/client";
import { Alert } from "@/kit/Alert";
import { Button } from "@/kit/Button";
import { Code } from "@/kit/Code";
import { ConfirmDialog } from "@/kit/Confirm";
import { Empty } from "@/kit/Empty";
import { Fold } from "@/kit/Fold";
import { Loaded } from "@/kit/Loaded";
import { Paged } from "@/kit/More";
import { Scroll } from "@/kit/Pane";
import { Unsaved } from "@/kit/Unsaved";
import { plural } from "@/lib/format";
import { draftKeys, draftOf } from "@/state/drafts";
import { useRoute } from "@/state/route";
import { CaseEditor, draftName, type Editing } from "./CaseEditor";
import { CaseRow, outdated } from "./CaseRow";
import { paramsOf, patch, useCaseChange, useCases } from "./requests";
import { TableRow } from "./TableRow";

type List = Api["CaseList"];

const RUN = "/api/prompt_objects/{po_name}/cases/run";
const NEW: Editing = {
  slot: "new",
  title: "A new case",
  path: "",
  new: "name: \nmessage: \nstubs: {}\nexpect:\n  contains: []\n",
};

function fileOf({ files }: List, path: string): Editing {
  return { slot: path, title: path, path, old: files[path], new: files[path] ?? "", whole: true };
}

function caseOf(list: List, { id, name, path, text }: Api["ListedCase"]): Editing {
  return text ? { slot: id, title: name, path, old: text, new: text } : fileOf(list, path);
}

/** Only results that still hold are counted. */
function tally(list: List, cases = list.cases) {
  const words = { passed: "passed", failed: "failed", error: "could not run", none: "to run" };
  const states = cases.map((listed) => {
    const [last] = listed.results;
    return !last || listed.running || outdated(last, listed, list) ? "none" : last.result.status;
  });
  const counts = Object.entries(words).flatMap(([state, word]) => {
    const count = states.filter((each) => each === state).length;
    return count ? [`${count} ${word}`] : [];
  });
  return [plural(states.length, "case"), counts.join(", ")].filter(Boolean).join(": ");
}

/** There may be thousands of marked answers, so they are folded apart from the other cases. */
const isMarked = ({ path }: Api["ListedCase"]) => /-feedback(-\d+)?\.ya?ml$/.test(path);

export function Cases({ object }: { object: string }) {
  const query = useCases(object);
  const [editing, setEditing] = useState<Editing>();
  const [deleting, setDeleting] = useState<Api["ListedCase"]>();
  const chosen = useRoute((route) => route.case);
  const params = paramsOf(object);
  const run = useCaseChange(object, (only?: string) =>
    data(api.POST(RUN, { params, body: { only } })),
  );
  // Another tab was quicker, and the list shows its run.
  const wasRunning = run.error instanceof Refused && run.error.status === 409;
  const stop = useChange(
    () => data(api.DELETE(RUN, { params })),
    () => query.refetch(),
  );
  const unsaved = draftKeys(draftName(object))
    .flatMap((key) => draftOf<Editing>(key) ?? [])
    .map((draft) => (
      <Unsaved key={draft.slot} onOpen={() => setEditing(draft)}>
        {draft.title}
      </Unsaved>
    ));

  const pane = (list: List) => {
    const { cases, tables } = list;
    const marked = cases.filter(isMarked).reverse();
    const chosenAt = marked.findIndex(({ id }) => id === chosen);
    const row = (listed: Api["ListedCase"]) => (
      <CaseRow
        key={listed.id}
        listed={listed}
        list={list}
        onRun={() => run.isPending || run.mutate(listed.id)}
        onEdit={() => setEditing(caseOf(list, listed))}
        onDelete={() => setDeleting(listed)}
      />
    );
    if (editing) {
      const close = () => setEditing(undefined);
      return <CaseEditor object={object} list={list} opened={editing} onClose={close} />;
    }
    if (!cases.length && !tables.length && !list.problems.length) {
      return (
        <>
          {unsaved}
          <Empty
            icon={FlaskConical}
            title="No cases yet"
            action={["Add a case", () => setEditing(NEW)]}
          >
            A case is a message and what should happen. Write one, or pin or mark an answer in the
            Transcript.
          </Empty>
        </>
      );
    }
    return (
      <>
        <div className="flex items-center gap-2 p-3 pb-1.5">
          <p role="status" className="w-0 flex-1 text-muted">
            {[
              tables.length && plural(tables.length, "table"),
              (cases.length || !tables.length) && tally(list),
            ]
              .filter(Boolean)
              .join(" and ")}
          </p>
          <Button icon={Plus} onClick={() => setEditing(NEW)}>
            Add a case
          </Button>
          {list.running ? (
            <Button key="stop" icon={Square} look="danger" onClick={() => stop.mutate()}>
              Stop
            </Button>
          ) : (
            <Button
              icon={Play}
              look="primary"
              disabled={!(cases.length || tables.length) || run.isPending}
              onClick={() => run.mutate(undefined)}
            >
              Run all
            </Button>
          )}
        </div>
        {unsaved}
        <Scroll className="space-y-0.5 p-1.5">
          <div className="space-y-1.5 px-1.5 pb-1.5 empty:hidden">
            <Alert>{(!wasRunning && run.error?.message) || list.error}</Alert>
            {list.problems.map(({ path, line, message, severity }) => (
              <div
                key={`${path} ${line} ${message}`}
                className="grid grid-cols-[1fr_auto] items-start gap-2"
              >
                <Alert warning={severity === "warning"}>
                  {`${path}${line ? `, line ${line}` : ""}: ${message}`}
                </Alert>
                {path in list.files && (
                  <Button icon={Wrench} onClick={() => setEditing(fileOf(list, path))}>
                    Mend
                  </Button>
                )}
              </div>
            ))}
          </div>
          {tables.map((table) => (
            <TableRow
              key={table.id}
              table={table}
              list={list}
              onRun={() => run.isPending || run.mutate(table.id)}
              onEdit={() => setEditing(fileOf(list, table.case_file))}
            />
          ))}
          {cases.filter((listed) => !isMarked(listed)).map(row)}
          {marked.length > 0 && (
            <Fold
              // The chosen case may be listed only after it was chosen.
              key={`${chosen} ${chosenAt >= 0}`}
              open={chosenAt >= 0}
              summary={
                <span className="truncate">
                  <span className="font-medium">Marked answers</span>{" "}
                  <span className="text-muted">{tally(list, marked)}</span>
                </span>
              }
            >
              <Paged items={marked} upTo={chosenAt}>
                {row}
              </Paged>
            </Fold>
          )}
        </Scroll>
      </>
    );
  };
  return (
    <>
      <Loaded query={query}>{pane}</Loaded>
      {deleting && (
        <DeleteCase object={object} listed={deleting} onClose={() => setDeleting(undefined)} />
      )}
    </>
  );
}

type DeleteProps = { object: string; listed: Api["ListedCase"]; onClose: () => void };

function DeleteCase({ object, listed: { name, path, text }, onClose }: DeleteProps) {
  const remove = useCaseChange(object, () => patch(object, { path, old: text }), onClose);
  return (
    <ConfirmDialog title={`Delete ${name}?`} change={remove} onClose={onClose}>
      <p className="text-muted">It is deleted in a commit, which you can revert.</p>
      <Code value={text?.trimEnd()} />
    </ConfirmDialog>
  );
}
