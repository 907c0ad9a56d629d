import { useQuery } from "@tanstack/react-query";
import { type Api, api, cache, data, isMissing } from "@/api/client";
import { refresh } from "@/api/staleness";
import { notify } from "@/state/notices";
import { useRoute } from "@/state/route";
import { NEW_THREAD } from "@/state/threads";

const FEEDBACK = "/api/runs/{run_id}/feedback";
const keyOf = (thread: string) => ["definitions", "feedback", thread];

export const feedbackQuery = (thread_id: string) => ({
  queryKey: keyOf(thread_id),
  queryFn: async () => {
    const params = { path: { thread_id } };
    return (await data(api.GET("/api/threads/{thread_id}/feedback", { params }))).feedback;
  },
});

export const useFeedback = (thread: string, enabled: boolean) =>
  useQuery({ ...feedbackQuery(thread), enabled }).data;

export type Answer = Pick<Api["Run"], "run_id" | "thread_id">;

function show({ run_id, thread_id }: Answer, given?: Api["Feedback"]) {
  cache.setQueryData<Api["Feedback"][]>(keyOf(thread_id), (all = []) => [
    ...all.filter((each) => each.run_id !== run_id),
    ...(given ? [given] : []),
  ]);
  refresh("definitions");
}

export async function give(answer: Answer, body: { right: true } | { answer: string }) {
  const params = { path: { run_id: answer.run_id } };
  const given = await data(api.POST(FEEDBACK, { params, body }));
  show(answer, given);
  notify(given.summary);
}

export async function takeBack(answer: Answer) {
  const params = { path: { run_id: answer.run_id } };
  // Another tab may have been quicker.
  await data(api.DELETE(FEEDBACK, { params })).catch((error) => {
    if (!isMissing(error)) throw error;
  });
  show(answer);
}

/** An object's question about its own improvement is a run too, but answers nobody. */
export const takesFeedback = (source: string) => !source.endsWith("/improve");

/** That of the chosen thread. */
export async function lastAnswer() {
  const { thread: thread_id = NEW_THREAD } = useRoute.getState();
  const params = { query: { thread_id } };
  const runs = thread_id === NEW_THREAD ? [] : (await data(api.GET("/api/runs", { params }))).runs;
  const run = runs.find((each) => each.status === "completed" && takesFeedback(each.source));
  if (!run) throw new Error("Open a thread that has an answer first.");
  return run;
}

export const markLastRight = () =>
  lastAnswer()
    .then((run) => give(run, { right: true }))
    .catch((error) => notify(error.message, true));
