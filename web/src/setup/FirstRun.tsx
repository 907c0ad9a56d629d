import { useProviders } from "@/api/queries";
import { Dialog } from "@/kit/Dialog";
import { Loaded } from "@/kit/Loaded";
import { hide } from "@/state/overlays";
import { SetupForm } from "./SetupForm";
import { Welcome } from "./Welcome";

export function FirstRun({ onLeave }: { onLeave: () => void }) {
  return (
    <Welcome
      title="Welcome to Prompt Objects"
      lead="Your objects need a model to think with. Choose one: it is tested with one short call, then saved for every environment."
    >
      <Setup onLeave={onLeave} />
    </Welcome>
  );
}

export function SetupDialog() {
  return (
    <Dialog title="Set up a provider" onClose={hide}>
      <Setup onLeave={hide} />
    </Dialog>
  );
}

function Setup({ onLeave }: { onLeave: () => void }) {
  return (
    <Loaded query={useProviders()}>
      {(providers) => <SetupForm providers={providers} onLeave={onLeave} />}
    </Loaded>
  );
}
