import { Pane } from "@/kit/Pane";
import { SourcePane } from "../browser/SourcePane";

export function Settings() {
  return (
    <Pane title="Settings">
      <SourcePane path="manifest.yml" />
    </Pane>
  );
}
