import type { Api } from "@/api/client";
import { Alert } from "@/kit/Alert";
import { Meter } from "@/kit/Meter";
import { Status } from "@/kit/Status";
import { bytes } from "@/lib/format";

export function Progress({ progress }: { progress: Api["SetupProgress"] }) {
  const {
    stage = "idle",
    model,
    done_bytes = 0,
    total_bytes = 0,
    error,
    notes = [],
    in_use,
  } = progress;
  if (stage === "failed") return <Alert>{error}</Alert>;
  const text = {
    idle: "Cancelled. Nothing was saved.",
    installing: "Installing the package that runs local models",
    downloading: `Downloading ${bytes(done_bytes)} of ${bytes(total_bytes)}`,
    testing: `Testing ${model}`,
    done:
      in_use === model
        ? `${model} works, and is in use.`
        : `${model} works and is saved, but ${in_use} stays in use here.`,
  }[stage];
  const status = stage === "done" ? "ok" : stage === "idle" ? "cancelled" : "running";
  return (
    <div role="status" className="space-y-2 rounded-lg bg-raised p-3">
      <p className="flex items-center gap-2 font-medium">
        <Status brief of={status} /> {text}
      </p>
      {stage === "downloading" && <Meter label="Download" value={done_bytes} max={total_bytes} />}
      {notes.map((note) => (
        <p key={note} className="text-muted">
          {note}
        </p>
      ))}
    </div>
  );
}
