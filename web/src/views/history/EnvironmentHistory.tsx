import { Pane } from "@/kit/Pane";
import { History } from "./History";

export function EnvironmentHistory() {
  return (
    <Pane title="History">
      <History />
    </Pane>
  );
}
