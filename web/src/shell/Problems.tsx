import { CircleCheck } from "lucide-react";
import { useState } from "react";
import { Badge } from "@/kit/Badge";
import { Dialog } from "@/kit/Dialog";
import { Empty } from "@/kit/Empty";
import { useServer } from "@/state/live";
import { hide } from "@/state/overlays";
import { SourcePane } from "@/views/browser/SourcePane";

/** A file that does not load is no object, so it is mended here and not in the Browser. */
export function Problems() {
  const problems = useServer((state) => state.problems);
  const [path, setPath] = useState<string>();
  if (path) {
    return (
      <Dialog title={path} onClose={() => setPath(undefined)}>
        <div className="flex h-[60dvh] flex-col overflow-hidden rounded-lg border">
          <SourcePane path={path} />
        </div>
      </Dialog>
    );
  }
  return (
    <Dialog title="Load problems" onClose={hide}>
      {problems.map(({ path, line, severity, message }) => (
        <button
          key={path + line + message}
          type="button"
          onClick={() => setPath(path.startsWith("plugin:") ? "manifest.yml" : path)}
          className="row items-start border p-3"
        >
          <Badge tone={severity === "error" ? "bad" : "warn"}>{severity}</Badge>
          <span className="min-w-0 wrap-anywhere">
            <span className="block font-mono text-xs leading-5">
              {line ? `${path}:${line}` : path}
            </span>
            <span className="text-muted">{message}</span>
          </span>
        </button>
      ))}
      {!problems.length && (
        <Empty icon={CircleCheck} title="Every file loads">
          A file with an error is listed here, and the others go on working.
        </Empty>
      )}
    </Dialog>
  );
}
