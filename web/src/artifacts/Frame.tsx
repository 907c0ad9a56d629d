import { useRef } from "react";
import { useChange } from "@/api/changes";
import { type Api, address } from "@/api/client";
import { Alert } from "@/kit/Alert";
import { Button } from "@/kit/Button";
import { Loading } from "@/kit/Loaded";
import { useOnScreen } from "@/lib/hooks";
import { send } from "@/state/threads";
import { useBridge } from "./useBridge";

type Props = { artifact: Api["ArtifactHead"]; scale?: number };

/** An artifact, running in its sandbox for as long as it is on the screen. */
export function Frame({ artifact, scale = 1 }: Props) {
  const [ref, onScreen] = useOnScreen();
  return (
    <div ref={ref} className="flex min-h-0 flex-1 flex-col">
      {onScreen && (
        <Running key={`${artifact.id} ${artifact.revision}`} artifact={artifact} scale={scale} />
      )}
    </div>
  );
}

function Running({ artifact, scale }: Required<Props>) {
  const frame = useRef<HTMLIFrameElement>(null);
  const { loaded, refusal } = useBridge(frame, artifact);
  const size = `${100 / scale}%`;
  return (
    <>
      <div className="relative min-h-0 flex-1 overflow-hidden bg-white">
        <iframe
          ref={frame}
          title={artifact.title}
          sandbox="allow-scripts allow-forms"
          src={address(`frame/${artifact.id}/${artifact.revision}`)}
          style={{ width: size, height: size, scale: String(scale) }}
          className="absolute max-w-none origin-top-left scheme-light"
        />
        {!loaded && (
          <div className="pointer-events-none absolute inset-0 bg-surface">
            <Loading />
          </div>
        )}
      </div>
      {(refusal || artifact.error) && (
        <div className="space-y-1.5 border-t p-1.5 text-xs">
          <Alert warning>{refusal}</Alert>
          {artifact.error && <AskToFix artifact={artifact} />}
        </div>
      )}
    </>
  );
}

function AskToFix({ artifact }: Props) {
  const text = `Your artifact "${artifact.title}" did not render. Fix it and render it again.`;
  const ask = useChange(() =>
    send({ to: artifact.owner_po, thread: artifact.owner_thread_id, text, artifact: artifact.id }),
  );
  return (
    <div className="flex items-center gap-2 pl-1.5">
      <span role="alert" title={artifact.error ?? ""} className="flex-1 truncate text-bad">
        {artifact.error}
      </span>
      <Button disabled={ask.isPending || ask.isSuccess} onClick={() => ask.mutate()}>
        Ask to fix
      </Button>
    </div>
  );
}
