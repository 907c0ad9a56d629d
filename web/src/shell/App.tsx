import { WifiOff } from "lucide-react";
import { useEffect, useState } from "react";
import { ArtifactWindow } from "@/artifacts/ArtifactWindow";
import { Boundary } from "@/kit/Boundary";
import { Loading } from "@/kit/Loaded";
import { FirstRun } from "@/setup/FirstRun";
import { Login } from "@/setup/Login";
import { useLive, useServer } from "@/state/live";
import { useRoute } from "@/state/route";
import { Notices } from "./Notices";
import { Workbench } from "./Workbench";
import { warmUp } from "./warmUp";

export function App() {
  const connection = useLive((live) => live.connection);
  const known = useLive((live) => live.state !== null);
  const [ready, setReady] = useState(false);
  useEffect(() => {
    const { state } = useLive.getState();
    if (known && state) warmUp(state).then(() => setReady(true));
  }, [known]);
  return (
    <div className="flex h-dvh flex-col">
      {connection === "lost" && (
        <p
          role="alert"
          className="flex items-center justify-center gap-2 bg-warn-soft p-1.5 text-warn"
        >
          <WifiOff /> The server is out of reach. Reconnecting…
        </p>
      )}
      <Boundary>{connection === "locked" ? <Login /> : ready ? <Page /> : <Loading />}</Boundary>
      <Notices />
    </div>
  );
}

function Page() {
  const poppedOut = useRoute((route) => route.view === "window");
  const hasModel = useServer((state) => !!state.model.current);
  const [settingUp, setSettingUp] = useState(!hasModel);
  if (poppedOut) return <ArtifactWindow />;
  return settingUp ? <FirstRun onLeave={() => setSettingUp(false)} /> : <Workbench />;
}
