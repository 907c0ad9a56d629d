import { ArrowUp, Columns3, Hand } from "lucide-react";
import type { Api } from "@/api/client";
import { ArtifactTools } from "@/artifacts/ArtifactTools";
import { Frame } from "@/artifacts/Frame";
import { useLastOf } from "@/artifacts/queries";
import { Badge } from "@/kit/Badge";
import { Button } from "@/kit/Button";
import { submitting } from "@/kit/Field";
import { Link } from "@/kit/Link";
import { Status } from "@/kit/Status";
import { plural } from "@/lib/format";
import { useActivity, useObject, useObjectName, useServer } from "@/state/live";
import { notify } from "@/state/notices";
import { show, showTranscript } from "@/state/overlays";
import { go, useRoute, useWorkspace } from "@/state/route";
import { send } from "@/state/threads";
import { useMessage } from "@/state/useMessage";
import { hindrance, TimerControl } from "./TimerControl";

const CAPABILITIES_SHOWN = 5;

export function Station({ name }: { name: string }) {
  const object = useObject(name);
  const chosen = useObjectName() === name;
  const workspace = useWorkspace();
  const waiting = useServer(
    (state) =>
      state.requests.filter(
        (each) => each.po_name === name && each.workspace_session_id === workspace,
      ).length,
  );
  const timer = useServer((state) => state.timers.find((each) => each.po_name === name));
  const artifact = useLastOf(name);
  if (!object) return null;
  return (
    <article
      aria-label={name}
      className={`flex h-full flex-col overflow-hidden rounded-xl border bg-surface shadow-card ${chosen ? "border-accent" : ""}`}
    >
      <div className="handle flex h-10 shrink-0 items-center gap-1.5 border-b pr-1.5 pl-3 md:cursor-grab">
        <h2 className="min-w-0 flex-1 truncate font-semibold">
          <Link
            to={{ object: name }}
            title="Show its Transcript"
            draggable={false}
            onClick={() => showTranscript()}
          >
            {name}
          </Link>
        </h2>
        {waiting ? (
          <button type="button" className="flex py-1" onClick={() => show("inbox")}>
            <Badge tone="warn">
              <Hand /> {plural(waiting, "request")}
            </Badge>
          </button>
        ) : (
          <Status of={(object.status === "idle" && timer && hindrance(timer)) || object.status} />
        )}
        <Button
          icon={Columns3}
          label="Open in the Browser"
          onClick={() => go({ view: "browser", object: name })}
        />
      </div>
      {artifact ? (
        <>
          <div className="flex h-7 shrink-0 items-center border-b pr-1.5 pl-3 text-xs text-muted">
            <span className="flex-1 truncate">{artifact.title}</span>
            <ArtifactTools artifact={artifact} />
          </div>
          <Frame artifact={artifact} scale={0.6} />
        </>
      ) : (
        <About object={object} />
      )}
      {timer && (
        <div className="border-t">
          <TimerControl timer={timer} />
        </div>
      )}
      <MessageBox name={name} chosen={chosen} />
    </article>
  );
}

function About({ object: { name, description, capabilities } }: { object: Api["Station"] }) {
  const latest = useActivity(({ events }) => events.findLast((each) => each.from === name));
  const more = capabilities.length - CAPABILITIES_SHOWN;
  return (
    <div className="handle flex min-h-0 flex-1 flex-col gap-2 overflow-hidden p-3 *:shrink-0">
      <p className="line-clamp-2 leading-relaxed wrap-anywhere">
        {description || <span className="text-muted">No description</span>}
      </p>
      <div className="flex flex-wrap gap-1 font-mono empty:hidden">
        {capabilities.slice(0, CAPABILITIES_SHOWN).map((each) => (
          <Badge key={each}>{each}</Badge>
        ))}
        {more > 0 && <Badge>+{more}</Badge>}
      </div>
      {latest && (
        <p className="mt-auto line-clamp-2 border-l-2 pl-2 text-xs text-muted wrap-anywhere">
          <span className="font-medium">
            {latest.kind === "call" ? "Calls" : "To"} {latest.to}:
          </span>{" "}
          {latest.summary}
        </p>
      )}
    </div>
  );
}

/** The chosen object's box writes in the thread that the Transcript shows. */
function MessageBox({ name, chosen }: { name: string; chosen: boolean }) {
  const { draft, ready, edit, submit } = useMessage(
    `station ${JSON.stringify([useWorkspace(), name])}`,
    async (message) => {
      const thread = chosen ? useRoute.getState().thread : undefined;
      const run = await send({ ...message, to: name, thread }).catch((error) => {
        notify(error.message, true);
        throw error;
      });
      showTranscript();
      return run;
    },
  );
  return (
    <form
      onSubmit={submitting(() => submit())}
      className="nopan flex h-9 shrink-0 items-center border-t pr-1.5"
    >
      <input
        aria-label={`Message ${name}`}
        placeholder={`Message ${name}`}
        value={draft.text}
        onChange={(event) => edit({ text: event.target.value })}
        className="h-full min-w-0 flex-1 rounded-bl-xl px-3"
      />
      <Button type="submit" icon={ArrowUp} label="Send" disabled={!ready} />
    </form>
  );
}
