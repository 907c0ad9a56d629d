import { RotateCw } from "lucide-react";
import { useChange } from "@/api/changes";
import { api, data } from "@/api/client";
import { Button } from "@/kit/Button";
import { go, useRoute } from "@/state/route";

/** Goes on with a run that failed or was stopped, in its own thread. */
export function Retry({ run: run_id }: { run: string }) {
  const sent = { params: { path: { run_id } }, body: { wait: false } };
  const retry = useChange(
    () => data(api.POST("/api/runs/{run_id}/retry", sent)),
    (run) => useRoute.getState().run === run_id && go({ run: run.run_id }),
  );
  return (
    <Button
      icon={RotateCw}
      title="Go on from where it ended. Calls that finished are not made again."
      disabled={retry.isPending}
      onClick={() => retry.mutate()}
    >
      Retry
    </Button>
  );
}
