import { Check, Eye, KeyRound, MessageCircleQuestion, ShieldQuestion } from "lucide-react";
import { useRef } from "react";
import { useSubmit } from "@/api/changes";
import type { Api } from "@/api/client";
import { Ago } from "@/kit/Ago";
import { Alert } from "@/kit/Alert";
import { Button } from "@/kit/Button";
import { Diff } from "@/kit/Code";
import { Form, submitting, useKept } from "@/kit/Field";
import { Link } from "@/kit/Link";
import { Markdown } from "@/kit/Markdown";
import { useSeen } from "@/lib/hooks";
import { keepDraft } from "@/state/drafts";
import { useServer } from "@/state/live";
import { hide } from "@/state/overlays";
import { answerKey, respond } from "@/state/requests";
import { runRoute } from "@/state/threads";

const KINDS = {
  ask_human: [MessageCircleQuestion, "asks", "Your answer", "Answer"],
  confirm_action: [ShieldQuestion, "needs approval", "Or refuse, and say why", "Refuse with this"],
  review_output: [Eye, "wants a review", "Or say what to change", "Ask for this"],
  provide_input: [KeyRound, "needs input", "The value", "Answer"],
} as const;

const LABELS = new Map([
  ["approve", "Approve"],
  ["always", "Always approve"],
  ["refuse", "Refuse"],
]);
const IN_A_FORK = new Map([...LABELS, ["approve", "Approve real effects"], ["stub", "Use stubs"]]);
const SOUNDS_LIKE_YES =
  /^\s*((y|yes|yeah|yep|ok|okay|sure|fine|approved?|allow|go ahead|do it|please|thanks)\b[\s.,!]*)+$/i;

type Props = { request: Api["Request"]; onAnswered?: () => void };

/** A request's card. Once it is no longer open, it keeps its size and says so. */
export function RequestForm({ request, onAnswered }: Props) {
  const [Icon, verb, field, action] = KINDS[request.kind];
  const isApproval = request.kind === "confirm_action";
  const isReview = request.kind === "review_output";
  const options = isReview && !request.options.length ? ["approve"] : request.options;
  const labels = options.includes("stub") ? IN_A_FORK : LABELS;
  const labelOf = (option: string) => ((isApproval || isReview) && labels.get(option)) || option;
  const siblings = useServer((state) =>
    state.requests.flatMap((each) => (each.root_run_id === request.root_run_id ? [each.id] : [])),
  );
  // When one of a tree's requests comes or goes, another may take its place under the pointer.
  const seen = useSeen(siblings.join());
  const header = useRef<HTMLDivElement>(null);
  const answer = useSubmit(async ({ text, typed }: { text: string; typed?: boolean }) => {
    if (isApproval && typed && SOUNDS_LIKE_YES.test(text)) {
      throw new Error(
        `This field gives a reason to refuse. To agree, press ${labelOf(options[0] ?? "")}.`,
      );
    }
    // Its buttons are about to be disabled, which would drop the focus.
    header.current?.closest("form")?.focus({ preventScroll: true });
    // With this opening, no reason can be taken for an approval.
    await respond(request, isApproval && typed ? `No: ${text}` : text);
    keepDraft(answerKey(request));
    onAnswered?.();
  });
  const closed = answer.isSuccess || !siblings.includes(request.id);
  const given = answer.isSuccess && answer.variables;
  return (
    <Form
      draft={answerKey(request)}
      tabIndex={-1}
      aria-label={`${request.po_name} ${verb}`}
      onSubmit={submitting((read) => answer.mutate({ text: read("response"), typed: true }))}
      className={`overflow-hidden rounded-lg border bg-surface outline-none ${closed ? "" : "border-warn/35"}`}
    >
      <div
        ref={header}
        className={`px-3 py-1.5 ${closed ? "bg-raised text-muted" : "bg-warn-soft text-warn"}`}
      >
        <div className="flex items-center gap-2">
          {closed ? <Check /> : <Icon />}
          <span className="flex-1 truncate">
            <Link
              to={{ view: "debugger", ...runRoute(request) }}
              onClick={hide}
              className="font-semibold hover:underline"
            >
              {request.po_name}
            </Link>{" "}
            {given
              ? `has your answer${given.typed ? "" : `: ${labelOf(given.text)}`}`
              : closed && !answer.isPending
                ? "no longer waits for this"
                : verb}
          </span>
          <Ago time={request.created_at} />
        </div>
        <p title={request.task} className="truncate pl-5.5 text-xs text-muted">
          In <span className="font-medium">{request.workspace_session_id}</span>, for “
          {request.task}”
        </p>
      </div>
      <div className="space-y-2.5 p-3">
        {/* Markdown could hide part of what is being approved. */}
        {isApproval ? (
          <p className="whitespace-pre-wrap wrap-anywhere">{request.question}</p>
        ) : (
          <Markdown text={request.question} />
        )}
        {request.detail && <Diff text={request.detail} />}
        <div className="flex flex-wrap gap-1.5 empty:hidden">
          {options.map((option) => (
            <Button
              key={option}
              look={option === "approve" ? "primary" : "plain"}
              disabled={!seen || closed || answer.isPending}
              className="max-w-full wrap-anywhere"
              onClick={() => answer.mutate({ text: option })}
            >
              {labelOf(option)}
            </Button>
          ))}
        </div>
        <div className="flex items-start gap-1.5">
          <Reply request={request} label={field} readOnly={closed || answer.isPending} />
          <Button
            type="submit"
            look={options.length ? "plain" : "primary"}
            disabled={closed || answer.isPending}
            className="min-h-8"
          >
            {action}
          </Button>
        </div>
        <Alert>{answer.error?.message}</Alert>
      </div>
    </Form>
  );
}

function Reply({ request, label, readOnly }: Props & { label: string; readOnly: boolean }) {
  const field = useKept({ name: "response", required: true, placeholder: label, readOnly });
  if (request.kind === "review_output") {
    return <textarea {...field} aria-label={label} rows={2} className="field" />;
  }
  const type = request.secret ? "password" : "text";
  return <input {...field} aria-label={label} type={type} autoComplete="off" className="field" />;
}
