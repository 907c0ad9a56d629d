// The host's end of `PromptObjects`. A frame has no origin, so it is known by its window alone.
import { useQuery } from "@tanstack/react-query";
import { type RefObject, useEffect, useState } from "react";
import { type Api, api, data } from "@/api/client";

const ERROR_LENGTH = 2000;

/** `refusal` is why the frame's last message was refused, if it was. */
export function useBridge(frame: RefObject<HTMLIFrameElement>, artifact: Api["ArtifactHead"]) {
  const { id: artifact_id, revision } = artifact;
  const [loads, setLoads] = useState(0);
  const [refusal, setRefusal] = useState<string>();

  const values = useQuery({
    queryKey: ["data", artifact.workspace_session_id, artifact_id, revision],
    queryFn: async () => {
      if (!artifact.data_keys.length) return {};
      const params = { path: { artifact_id }, query: { revision } };
      return (await data(api.GET("/api/artifacts/{artifact_id}/data", { params }))).data;
    },
  }).data;

  useEffect(() => {
    if (loads && values)
      frame.current?.contentWindow?.postMessage({ type: "po:data", data: values }, "*");
  }, [frame, loads, values]);

  useEffect(() => {
    const params = { path: { artifact_id } };
    let reported = false;

    // A click in the frame activates this page too, and the frame cannot forge that.
    const byPerson = () =>
      navigator.userActivation.isActive && document.activeElement === frame.current;

    function send(message: string) {
      const body = { message, revision, by_person: byPerson() };
      return data(api.POST("/api/artifacts/{artifact_id}/send", { params, body }));
    }

    async function set(key: string, value: unknown) {
      const body = { key, value, revision, by_person: byPerson() };
      await data(api.POST("/api/artifacts/{artifact_id}/data", { params, body }));
    }

    async function relay(id: unknown, request: Promise<unknown>) {
      const error = await request.then(
        () => undefined,
        (refused: Error) => refused.message,
      );
      setRefusal(error);
      frame.current?.contentWindow?.postMessage({ type: "po:sent", id, error }, "*");
    }

    function report(message: string) {
      reported = true;
      const body = { revision, message: message.slice(0, ERROR_LENGTH) };
      // The frame shows the error itself, and reports it again when it next loads.
      api.POST("/api/artifacts/{artifact_id}/errors", { params, body }).catch(() => {});
    }

    function receive({ source, data: said }: MessageEvent) {
      if (!source || source !== frame.current?.contentWindow) return;
      if (said?.type === "po:ready") setLoads((count) => count + 1);
      if (said?.type === "po:set") relay(said.id, set(String(said.key), said.value));
      if (typeof said?.message !== "string") return;
      if (said.type === "po:send") relay(said.id, send(said.message));
      if (said.type === "po:error" && !reported) report(said.message);
    }

    addEventListener("message", receive);
    return () => removeEventListener("message", receive);
  }, [frame, artifact_id, revision]);

  return { loaded: loads > 0, refusal };
}
