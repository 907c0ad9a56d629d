import { X } from "lucide-react";
import { useChange } from "@/api/changes";
import type { Api } from "@/api/client";
import { Button } from "@/kit/Button";
import { Status } from "@/kit/Status";
import { RequestForm } from "@/shell/RequestForm";
import { useDraft } from "@/state/drafts";
import { useServer } from "@/state/live";
import { answerKey, useRequestsSoFar } from "@/state/requests";
import { cancel } from "@/state/threads";
import { focusComposer } from "./Composer";
import { EntryView } from "./EntryView";
import type { Entry } from "./entries";
import { Retry } from "./Retry";
import { Streaming } from "./Streaming";

/** What is going on now at the end of a thread. */
export function Tail({
  context,
}: {
  context: { thread: string; queued: Entry[]; failed?: string };
}) {
  const run = useServer((state) => state.runs.find((each) => each.thread_id === context.thread));
  const open = run?.requests ?? [];
  const remove = useChange(cancel);
  return (
    <div className="space-y-2 px-3 pt-0.5 pb-3">
      {run && <Streaming run={run.run_id} />}
      {useRequestsSoFar(open).map((request) => (
        <Request
          key={request.id}
          request={request}
          isOpen={open.some(({ id }) => id === request.id)}
        />
      ))}
      {run && !open.length && <Status of={run.status} />}
      {!run && context.failed && <Retry run={context.failed} />}
      {context.queued.map((entry) => (
        <div key={entry.key}>
          <EntryView entry={entry} />
          <div className="flex items-center justify-between gap-2 pt-1">
            <Status of="queued" />
            <Button
              look="quiet"
              className="text-xs"
              onClick={() => remove.mutate(entry.recorded.run_id ?? "")}
            >
              Take it out of the queue
            </Button>
          </div>
        </div>
      ))}
    </div>
  );
}

/** One that was settled elsewhere stays for as long as it holds what was typed here. */
function Request({ request, isOpen }: { request: Api["Request"]; isOpen: boolean }) {
  const [typed, setTyped] = useDraft<{ response: string }>(answerKey(request));
  if (!isOpen && !typed?.response) return null;
  return (
    <div className="space-y-1">
      <RequestForm request={request} onAnswered={focusComposer} />
      {!isOpen && (
        <Button icon={X} look="quiet" onClick={() => setTyped()}>
          Dismiss
        </Button>
      )}
    </div>
  );
}
