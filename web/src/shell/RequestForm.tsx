import { useMutation } from "@tanstack/react-query";
import { Eye, KeyRound, MessageCircleQuestion, ShieldQuestion } from "lucide-react";
import { type Api, api, data } from "@/api/client";
import { Ago } from "@/kit/Ago";
import { Alert } from "@/kit/Alert";
import { Button } from "@/kit/Button";
import { Diff } from "@/kit/Code";
import { submitting } from "@/kit/Field";
import { Link } from "@/kit/Link";
import { Markdown } from "@/kit/Markdown";
import { useServer } from "@/state/live";
import { hide } from "@/state/overlays";
import { runRoute } from "@/state/threads";

const KINDS = {
  ask_human: { icon: MessageCircleQuestion, verb: "asks", field: "Your answer" },
  confirm_action: { icon: ShieldQuestion, verb: "needs approval", field: "Or refuse, and say why" },
  review_output: { icon: Eye, verb: "wants a review", field: "Or say what to change" },
  provide_input: { icon: KeyRound, verb: "needs input", field: "The value" },
};

const LABELS = new Map([
  ["approve", "Approve"],
  ["always", "Always approve"],
  ["refuse", "Refuse"],
]);

export function RequestForm({ request }: { request: Api["Request"] }) {
  const { icon: Icon, verb, field } = KINDS[request.kind];
  const isApproval = request.kind === "confirm_action";
  const isReview = request.kind === "review_output";
  const options = isReview && !request.options.length ? ["approve"] : request.options;
  const workspace = useServer(
    (state) => state.runs.find((run) => run.run_id === request.run_id)?.workspace_session_id,
  );
  const params = { path: { request_id: request.id } };
  const answer = useMutation({
    mutationFn: (response: string) =>
      data(
        api.POST("/api/requests/{request_id}/respond", { params, body: { response, wait: false } }),
      ),
  });
  // With this opening, no reason can be taken for an approval.
  const opening = isApproval ? "No: " : "";
  const input = { name: "response", required: true, placeholder: field, "aria-label": field };
  return (
    <form
      aria-label={`${request.po_name} ${verb}`}
      onSubmit={submitting((read) => answer.mutate(opening + read("response")))}
      className="overflow-hidden rounded-lg border border-warn/35 bg-surface"
    >
      <div className="flex items-center gap-2 bg-warn-soft px-3 py-1.5 text-warn">
        <Icon />
        <span className="flex-1 truncate">
          <Link
            to={{ view: "debugger", ...(workspace && { workspace }), ...runRoute(request) }}
            onClick={hide}
            className="font-semibold hover:underline"
          >
            {request.po_name}
          </Link>{" "}
          {verb}
        </span>
        <Ago time={request.created_at} />
      </div>
      <fieldset disabled={answer.isPending || answer.isSuccess} className="min-w-0 space-y-2.5 p-3">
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
              className="max-w-full wrap-anywhere"
              onClick={() => answer.mutate(option)}
            >
              {((isApproval || isReview) && LABELS.get(option)) || option}
            </Button>
          ))}
        </div>
        <div className="flex gap-1.5">
          {isReview ? (
            <textarea {...input} rows={2} className="field" />
          ) : (
            <input
              {...input}
              type={request.secret ? "password" : "text"}
              autoComplete="off"
              className="field"
            />
          )}
          <Button type="submit" look={options.length ? "plain" : "primary"}>
            Answer
          </Button>
        </div>
        <Alert>{answer.error?.message}</Alert>
      </fieldset>
    </form>
  );
}
