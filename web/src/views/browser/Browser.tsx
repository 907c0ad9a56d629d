import type { Api } from "@/api/client";
import { CasesTab } from "@/cases/CasesTab";
import { Pane } from "@/kit/Pane";
import { Split } from "@/kit/Split";
import { Status } from "@/kit/Status";
import { Tabs } from "@/kit/Tabs";
import { useObject, useObjectName } from "@/state/live";
import { go, useRoute } from "@/state/route";
import { Transcript } from "@/transcript/Transcript";
import { History } from "../history/History";
import { Activity, ThreadTimeline } from "./Activity";
import { Capabilities } from "./Capabilities";
import { Data } from "./Data";
import { DeleteObject, Gone } from "./Gone";
import { Lists } from "./Lists";
import { NoObjects } from "./NewObject";
import { Notes } from "./Notes";
import { SourcePane } from "./SourcePane";
import { StrayDrafts } from "./StrayDrafts";

export function Browser() {
  const name = useObjectName();
  const object = useObject(name);
  return (
    <div className="flex h-full flex-col">
      <StrayDrafts />
      <div className="min-h-0 flex-1">
        {name ? (
          <Split vertical id="browser" sizes={["30%", undefined]}>
            <Lists object={name} />
            {object ? <Inspector key={name} object={object} /> : <Gone key={name} name={name} />}
          </Split>
        ) : (
          <NoObjects />
        )}
      </div>
    </div>
  );
}

function Inspector({ object }: { object: Api["Station"] }) {
  const { name, description, path, status } = object;
  const tab = useRoute((route) => route.tab);
  const heading = (
    <>
      <h2 className="truncate font-semibold">{name}</h2>
      <Status of={status} />
      <span className="w-0 flex-1 truncate text-muted">{description}</span>
    </>
  );
  return (
    <Pane title="Object" heading={heading} tools={<DeleteObject name={name} />}>
      <Tabs
        value={tab}
        onChange={(tab) => go({ tab }, { replace: true })}
        tabs={{
          Source: <SourcePane path={path} />,
          Cases: <CasesTab object={name} />,
          History: <History object={name} />,
          Capabilities: <Capabilities object={name} />,
          Notes: <Notes />,
          Data: <Data />,
          Chat: <Transcript />,
          Activity: <Activity object={name} />,
          Timeline: <ThreadTimeline object={name} />,
        }}
      />
    </Pane>
  );
}
