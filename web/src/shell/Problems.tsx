import { CircleCheck } from "lucide-react";
import { useState } from "react";
import { Badge } from "@/kit/Badge";
import { Dialog } from "@/kit/Dialog";
import { Empty } from "@/kit/Empty";
import { Worded } from "@/kit/Worded";
import { useServer } from "@/state/live";
import { hide } from "@/state/overlays";
import { go } from "@/state/route";
import { SourceDialog } from "@/views/browser/SourcePane";
import { settingNamed } from "@/views/settings/keys";

/** A file that does not load is no object, so it is mended here and not in the Browser. */
export function Problems() {
  const problems = useServer((state) => state.problems);
  const [path, setPath] = useState<string>();
  if (path) return <SourceDialog path={path} onClose={() => setPath(undefined)} />;

  function open(path: string, message: string) {
    const isPlugin = path.startsWith("plugin:");
    if (path !== "manifest.yml" && !isPlugin) return setPath(path);
    const setting = isPlugin ? "plugins" : settingNamed(message.split("`")[1] ?? "");
    go({ view: "settings", setting });
    hide();
  }
  return (
    <Dialog title="Load problems" onClose={hide}>
      {problems.map(({ path, line, severity, message }) => (
        <button
          key={path + line + message}
          type="button"
          onClick={() => open(path, message)}
          className="row items-start border p-3"
        >
          <Badge tone={severity === "error" ? "bad" : "warn"}>{severity}</Badge>
          <span className="min-w-0 wrap-anywhere">
            <span className="block font-mono text-xs leading-5">
              {line ? `${path}:${line}` : path}
            </span>
            <span className="text-muted">
              <Worded text={message} links={false} />
            </span>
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
