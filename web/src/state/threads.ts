import { type Api, api, data } from "@/api/client";
import { useThreads } from "@/api/queries";
import { attachment } from "@/lib/files";
import { currentWorkspace, go, useRoute } from "./route";

/** In the URL, a thread that its first message will open. */
export const NEW_THREAD = "new";

export const isPerson = (source: string) => source === "human" || source.startsWith("cli:");

const isConversation = (thread: Api["TitledThread"]) =>
  !thread.parent_session_id && isPerson(thread.source ?? "human");

/** The thread to show for an object, and the one that a person's message continues. */
export function useThreadChoice(object: string) {
  const chosen = useRoute((route) => route.thread);
  const query = useThreads(object);
  const threads = query.data ?? [];
  const conversation = threads.find(isConversation)?.id;
  return {
    threads,
    loading: !chosen && query.isPending,
    shown: chosen === NEW_THREAD ? undefined : (chosen ?? conversation ?? threads[0]?.id),
    continued: chosen ?? conversation,
  };
}

type Message = {
  to: string;
  text: string;
  thread?: string;
  files?: File[];
  id?: string;
  steer?: boolean;
  /** One that stays selected, though the object changes. */
  artifact?: string;
};

/** Send a person's message, and select its thread. */
export async function send({ to, text, thread, files = [], id, steer, artifact }: Message) {
  const isNew = thread === NEW_THREAD;
  const place =
    thread && !isNew ? { thread_id: thread } : { workspace_session_id: currentWorkspace() };
  const body = {
    ...place,
    target_po: to,
    content: text,
    from_source: "human",
    new_thread: isNew,
    wait: false,
    steer,
    client_request_id: id,
    attachments: await Promise.all(files.map(attachment)),
  };
  const run = await data(api.POST("/api/messages", { body }));
  const selection = { object: to, thread: run.thread_id, run: undefined, at: undefined };
  go(artifact ? { ...selection, artifact } : selection, { replace: true });
}

export const cancel = (run_id: string) =>
  data(api.POST("/api/runs/{run_id}/cancel", { params: { path: { run_id } } }));

type Placed = { po_name: string; thread_id: string; run_id: string; workspace_session_id?: string };

/** The route that selects a run, with its workspace, object and thread. */
export const runRoute = (run: Placed) => ({
  ...(run.workspace_session_id && { workspace: run.workspace_session_id }),
  object: run.po_name,
  thread: run.thread_id,
  run: run.run_id,
});
