import type { Api } from "@/api/client";
import { Alert } from "@/kit/Alert";
import { Meter } from "@/kit/Meter";
import { Status } from "@/kit/Status";
import { bytes } from "@/lib/format";

export function Progress({ progress }: { progress: Api["SetupProgress"] }) {
  const { stage, model, done_bytes, total_bytes, error, notes } = progress;
  if (stage === "failed") return <Alert>{error}</Alert>;
  const text = {
    idle: "Starting",
    installing: "Installing the package that runs local models",
    downloading: `Downloading ${bytes(done_bytes)} of ${bytes(total_bytes)}`,
    testing: `Testing ${model}`,
    done: `${model} works, and is saved.`,
  }[stage];
  return (
    <div role="status" className="space-y-2 rounded-lg bg-raised p-3">
      <p className="flex items-center gap-2 font-medium">
        <Status brief of={stage === "done" ? "ok" : "running"} /> {text}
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
