import { Box, Trash2 } from "lucide-react";
import { useChange } from "@/api/changes";
import { type Api, api, data } from "@/api/client";
import { Cases } from "@/cases/Cases";
import { Confirm } from "@/kit/Confirm";
import { Empty } from "@/kit/Empty";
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
import { Lists } from "./Lists";
import { NoObjects } from "./NewObject";
import { SourcePane } from "./SourcePane";

export function Browser() {
  const name = useObjectName();
  const object = useObject(name);
  if (!name) return <NoObjects />;
  return (
    <Split vertical id="browser" sizes={["30%", undefined]}>
      <Lists object={name} />
      {object ? <Inspector key={name} object={object} /> : <Gone name={name} />}
    </Split>
  );
}

function Inspector({ object }: { object: Api["Station"] }) {
  const { name, description, path, status } = object;
  const tab = useRoute((route) => route.tab);
  const params = { path: { po_name: name } };
  const remove = useChange(
    () => data(api.DELETE("/api/prompt_objects/{po_name}", { params })),
    () => go({ object: name }),
  );
  const heading = (
    <>
      <h2 className="truncate font-semibold">{name}</h2>
      <Status of={status} />
      <span className="w-0 flex-1 truncate text-muted">{description}</span>
    </>
  );
  const tools = (
    <Confirm icon={Trash2} label={`Delete ${name}`} verb="Delete" run={remove.mutate}>
      Its file is deleted in a commit, which you can revert. Its threads stay.
    </Confirm>
  );
  return (
    <Pane title="Object" heading={heading} tools={tools}>
      <Tabs
        value={tab}
        onChange={(tab) => go({ tab }, { replace: true })}
        tabs={{
          Source: <SourcePane path={path} />,
          Cases: <Cases object={name} />,
          History: <History object={name} />,
          Capabilities: <Capabilities object={name} />,
          Data: <Data />,
          Chat: <Transcript />,
          Activity: <Activity object={name} />,
          Timeline: <ThreadTimeline object={name} />,
        }}
      />
    </Pane>
  );
}

function Gone({ name }: { name: string }) {
  return (
    <Pane title="History">
      <div className="border-b">
        <Empty icon={Box} title={`There is no object ${name}`}>
          Its file was deleted, or does not load. Reverting a commit can bring it back.
        </Empty>
      </div>
      <History />
    </Pane>
  );
}
