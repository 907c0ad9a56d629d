// The host's end of `PromptObjects`. A frame has no origin, so it is known by its window alone.
import { useQuery } from "@tanstack/react-query";
import { type RefObject, useEffect, useState } from "react";
import { requestId } from "@/api/changes";
import { type Api, api, data, Refused, UNREACHABLE } from "@/api/client";
import { useLive } from "@/state/live";
import { usePreferences } from "@/state/preferences";
import { dropSent, keepTyped, typedIn } from "./typed";

const ERROR_LENGTH = 2000;
const TOO_LONG = "This is too much text to keep. It will be lost if you leave before sending it.";

/** By revision, a message that got no reply. If it is the next to be sent, it is the same one. */
const unanswered = new Map<string, { message: string; id: string }>();

/** `refusal` is why the frame's last message was refused, if it was. */
export function useBridge(
  frame: RefObject<HTMLIFrameElement>,
  artifact: Api["ArtifactHead"],
  onUse: (used: true) => void,
) {
  const { id: artifact_id, revision, owner_po } = artifact;
  const [loads, setLoads] = useState(0);
  const [refusal, setRefusal] = useState<string>();
  const [needsLight, setNeedsLight] = useState(false);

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

  const theme = usePreferences((preferences) => preferences.theme);
  useEffect(() => {
    if (loads) frame.current?.contentWindow?.postMessage({ type: "po:theme", theme }, "*");
  }, [frame, loads, theme]);

  useEffect(
    () =>
      useLive.subscribe((now, before) => {
        if (now.epoch !== before.epoch) setRefusal((is) => (is === UNREACHABLE ? undefined : is));
      }),
    [],
  );

  useEffect(() => {
    const params = { path: { artifact_id } };
    const shown = { id: artifact_id, revision, owner_po };
    const tell = (message: object) => frame.current?.contentWindow?.postMessage(message, "*");
    let reported = false;

    // A click in the frame activates this page too, and the frame cannot forge that.
    const byPerson = () =>
      navigator.userActivation.isActive && document.activeElement === frame.current;

    async function send(message: string) {
      const key = `${artifact_id} ${revision}`;
      const earlier = unanswered.get(key);
      const id = earlier?.message === message ? earlier.id : requestId();
      unanswered.delete(key);
      const body = { message, revision, by_person: byPerson(), client_request_id: id };
      await data(api.POST("/api/artifacts/{artifact_id}/send", { params, body })).catch((error) => {
        // A proxy's error does not say whether the message arrived either.
        if (!(error instanceof Refused) || error.status >= 500)
          unanswered.set(key, { message, id });
        throw error;
      });
    }

    async function set(key: string, value: unknown) {
      const body = { key, value, revision, by_person: byPerson() };
      await data(api.POST("/api/artifacts/{artifact_id}/data", { params, body }));
    }

    async function relay(said: { id: unknown; delivers: unknown }, request: Promise<void>) {
      const error = await request.then(
        () => void dropSent(shown, said.delivers),
        (refused: Error) => refused.message,
      );
      setRefusal(error);
      tell({ type: "po:sent", id: said.id, error });
    }

    function report(message: string) {
      reported = true;
      const body = { revision, message: message.slice(0, ERROR_LENGTH) };
      // The frame shows the error itself, and reports it again when it next loads.
      api.POST("/api/artifacts/{artifact_id}/errors", { params, body }).catch(() => {});
    }

    function receive({ source, data: said }: MessageEvent) {
      if (!source || source !== frame.current?.contentWindow) return;
      switch (said?.type) {
        case "po:ready":
          tell({ type: "po:draft", draft: typedIn(shown) });
          return setLoads((count) => count + 1);
        case "po:used":
          return onUse(true);
        case "po:light":
          return setNeedsLight(true);
        case "po:draft": {
          const isKept = keepTyped(shown, String(said.key), said.value);
          return setRefusal((is) => (isKept ? (is === TOO_LONG ? undefined : is) : TOO_LONG));
        }
        case "po:set":
          return relay(said, set(String(said.key), said.value));
        case "po:send":
          return typeof said.message === "string" && relay(said, send(said.message));
        case "po:error":
          return typeof said.message === "string" && !reported && report(said.message);
      }
    }

    addEventListener("message", receive);
    return () => removeEventListener("message", receive);
  }, [frame, artifact_id, revision, owner_po, onUse]);

  return { loaded: loads > 0, refusal, needsLight };
}
