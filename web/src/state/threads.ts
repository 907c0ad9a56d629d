import { useInfiniteQuery } from "@tanstack/react-query";
import { type Api, api, data } from "@/api/client";
import { threadsQuery } from "@/api/queries";
import { attachment } from "@/lib/files";
import { draftOf } from "./drafts";
import { isPerson } from "./live";
import { currentWorkspace, go, useRoute, useWorkspace } from "./route";

/** In the URL, a thread that its first message will open. */
export const NEW_THREAD = "new";

export const isConversation = (thread: Api["TitledThread"]) =>
  !thread.parent_session_id && isPerson(thread.source ?? "human");

/** The key of a thread's draft. */
export const draftKey = (workspace: string, object: string, thread = NEW_THREAD) =>
  `message ${JSON.stringify([workspace, object, thread])}`;

/** One with an unsent message, or else the person's last conversation, or else the last of all. */
export function likeliestThread(workspace: string, object: string, threads: Api["TitledThread"][]) {
  const ids = [NEW_THREAD, ...threads.map(({ id }) => id)];
  return (
    ids.find((id) => draftOf(draftKey(workspace, object, id))) ??
    (threads.find(isConversation) ?? threads[0])?.id
  );
}

/** The thread to show for an object. */
export function useThreadChoice(object: string) {
  const chosen = useRoute((route) => route.thread);
  const workspace = useWorkspace();
  const pages = useInfiniteQuery(threadsQuery(object, workspace));
  const threads = pages.data ?? [];
  const hasDraft = (thread: string) => !!draftOf(draftKey(workspace, object, thread));
  const choice = chosen ?? (pages.data && likeliestThread(workspace, object, threads));
  return {
    pages,
    threads,
    hasDraft,
    choice,
    loading: !chosen && pages.isPending,
    shown: choice === NEW_THREAD ? undefined : choice,
  };
}

type Message = {
  to: string;
  text: string;
  /** With none, the message continues the object's last conversation. */
  thread?: string;
  files?: File[];
  id?: string;
  steer?: boolean;
  /** One that stays selected, though the object changes. */
  artifact?: string;
};

/** Send a person's message, and select its thread unless they have moved on meanwhile. */
export async function send({ to, text, thread, files = [], id, steer, artifact }: Message) {
  const isNew = thread === NEW_THREAD;
  const from = useRoute.getState();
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
  const now = useRoute.getState();
  if ((["workspace", "object", "thread"] as const).every((key) => now[key] === from[key])) {
    const selection = { ...runRoute(run), run: undefined, at: undefined };
    go(artifact ? { ...selection, artifact } : selection, { replace: now.object === to });
  }
  return run;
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
