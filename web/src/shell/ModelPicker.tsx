import { Check, Cpu, KeyRound, Undo2 } from "lucide-react";
import { useState } from "react";
import { useChange } from "@/api/changes";
import { api, data } from "@/api/client";
import { useProviders } from "@/api/queries";
import { Badge } from "@/kit/Badge";
import { Choice, Choices, Picker } from "@/kit/Picker";
import { PROVIDER_DRAFT, PROVIDERS } from "@/setup/providers";
import { keepDraft } from "@/state/drafts";
import { useServer } from "@/state/live";
import { notify } from "@/state/notices";
import { hide, show } from "@/state/overlays";

export function ModelPicker() {
  const choice = useServer((state) => state.model);
  const providers = useProviders().data ?? [];
  const [typed, setTyped] = useState("");
  const { mutate } = useChange(
    (model: string | null) => data(api.PUT("/api/model", { body: { model } })),
    ({ current, missing, overridden_by }) => {
      hide();
      const saved = "Saved in manifest.yml";
      if (overridden_by) notify(`${saved}, but ${overridden_by} keeps ${current} in use.`, true);
      else if (missing) notify(`${saved}, but ${missing} is not set.`, true);
      else notify(`${saved}. ${current ?? "No model"} is in use.`);
    },
  );
  function setUp(provider: string) {
    keepDraft(PROVIDER_DRAFT, provider);
    show("setup");
  }
  const matches = (text: string) => text.toLowerCase().includes(typed.toLowerCase());
  const listed = providers.flatMap(({ name, models }) => models.map((id) => `${name}:${id}`));
  const footer = choice.overridden_by
    ? `Your choice is saved in manifest.yml, but ${choice.overridden_by} wins while it is set.`
    : "Your choice is saved in manifest.yml. An object that names a model keeps its own.";
  return (
    <Picker
      searched
      title="Choose the model"
      placeholder="Filter, or type provider:model"
      footer={footer}
      onType={(text) => setTyped(text.trim())}
      onClose={hide}
    >
      {providers
        .filter(
          ({ name, models }) => matches(name) || models.some((id) => matches(`${name}:${id}`)),
        )
        .toSorted((a, b) => Number(!!a.problem) - Number(!!b.problem))
        .map(({ name, models, missing, problem }) => (
          <Choices key={name} heading={name}>
            {models
              .filter((id) => matches(`${name}:${id}`))
              .map((id) => (
                <Choice
                  key={id}
                  value={`${name}:${id}`}
                  icon={`${name}:${id}` === choice.current ? Check : Cpu}
                  onSelect={() => mutate(`${name}:${id}`)}
                >
                  <span className="flex-1 truncate font-mono text-xs">{id}</span>
                  {problem && (
                    <Badge tone="warn">{missing ? `needs ${missing}` : "needs setup"}</Badge>
                  )}
                </Choice>
              ))}
            {!models.length && (
              <Choice value={name} icon={KeyRound} onSelect={() => setUp(name)}>
                <span className="text-xs text-muted">
                  {name in PROVIDERS ? "Set it up" : (problem ?? "It has no models yet.")}
                </span>
              </Choice>
            )}
          </Choices>
        ))}
      <Choices heading="More">
        {/.:./.test(typed) && !listed.includes(typed) && (
          <Choice value="Use what was typed" icon={Cpu} onSelect={() => mutate(typed)}>
            Use {typed}
          </Choice>
        )}
        <Choice icon={KeyRound} onSelect={() => show("setup")}>
          Add a key, or set up a local model
        </Choice>
        {choice.manifest && (
          <Choice icon={Undo2} onSelect={() => mutate(null)}>
            Use the default, not {choice.manifest}
          </Choice>
        )}
      </Choices>
    </Picker>
  );
}
