import { AppWindow } from "lucide-react";
import { Empty } from "@/kit/Empty";
import { useObjectName } from "@/state/live";
import { writeMessage } from "@/transcript/Composer";
import { NoObjects } from "@/views/browser/NewObject";

const WISH = "Render an artifact that shows what you can do, with a button for each thing.";

export function NoArtifacts() {
  const object = useObjectName();
  if (!object) return <NoObjects />;
  return (
    <Empty
      icon={AppWindow}
      title="No artifacts yet"
      action={[`Ask ${object} for one`, () => writeMessage({ object, text: WISH })]}
    >
      An object can draw its own interface: a form, a chart, a game. What you do in it goes back to
      the object.
    </Empty>
  );
}
