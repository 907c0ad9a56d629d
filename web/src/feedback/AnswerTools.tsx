import { ThumbsDown, ThumbsUp } from "lucide-react";
import { useMemo, useRef } from "react";
import { useChange } from "@/api/changes";
import type { Api } from "@/api/client";
import { Button } from "@/kit/Button";
import { Link } from "@/kit/Link";
import { show, useOverlays } from "@/state/overlays";
import type { Entry } from "@/transcript/entries";
import { type Answer, give, takeBack, takesFeedback, useFeedback } from "./requests";

/** Gives the controls that go below a row, if that is the last of a run which completed. */
export function useAnswerTools(thread_id: string, entries: Entry[], events?: Api["Recorded"][]) {
  const runAfter = useMemo(() => {
    const rows = entries.filter(({ kind }) => kind !== "artifact_failed");
    const lastOf = new Map(rows.map(({ key, recorded }) => [recorded.run_id, key]));
    const answered = (events ?? []).filter(
      ({ event }) =>
        event.kind === "run_ended" && event.status === "completed" && takesFeedback(event.reply_to),
    );
    return new Map(answered.map(({ run_id }) => [lastOf.get(run_id), run_id]));
  }, [entries, events]);
  const feedback = useFeedback(thread_id, runAfter.size > 0);
  return ({ key }: Entry) => {
    const run_id = runAfter.get(key);
    const given = feedback?.find((each) => each.run_id === run_id);
    return run_id && <AnswerTools answer={{ run_id, thread_id }} given={given} />;
  };
}

function AnswerTools({ answer, given }: { answer: Answer; given?: Api["Feedback"] }) {
  const first = useRef<HTMLButtonElement>(null);
  const confirm = useChange(() => give(answer, { right: true }));
  const undo = useChange(
    () => takeBack(answer),
    () => first.current?.focus(),
  );
  return (
    <fieldset aria-label="Feedback" className="flex min-w-0 items-center text-xs text-muted">
      <Button
        ref={first}
        icon={ThumbsUp}
        label="This is right"
        aria-pressed={given?.right === true}
        onClick={() => confirm.mutate()}
      />
      <Button
        icon={ThumbsDown}
        label="Give the right answer"
        aria-pressed={given?.right === false}
        onClick={() => show("correct", answer.run_id)}
      />
      {given && (
        <>
          <Link
            to={{
              view: "browser",
              object: given.po_name,
              tab: "cases",
              part: "list",
              case: given.case_id,
            }}
            title="Open its case"
            onClick={() => useOverlays.setState({ sheet: false })}
            className="ml-1 truncate hover:text-accent hover:underline"
          >
            {given.right ? "Marked right" : `Corrected: ${given.answer}`}
          </Link>
          <Button look="quiet" onClick={() => undo.mutate()}>
            Take back
          </Button>
        </>
      )}
    </fieldset>
  );
}
