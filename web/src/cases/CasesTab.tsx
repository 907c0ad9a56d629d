import { Improve } from "@/improve/Improve";
import { Tabs } from "@/kit/Tabs";
import { go, useRoute } from "@/state/route";
import { Cases } from "./Cases";
import { CommitScores } from "./CommitScores";

export function CasesTab({ object }: { object: string }) {
  return (
    <Tabs
      inner
      value={useRoute((route) => route.part)}
      onChange={(part) => go({ part }, { replace: true })}
      tabs={{
        List: <Cases object={object} />,
        Improve: <Improve object={object} />,
        Scores: <CommitScores object={object} />,
      }}
    />
  );
}
