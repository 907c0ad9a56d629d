import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { type Api, api, data } from "@/api/client";
import { Alert } from "@/kit/Alert";
import { Button } from "@/kit/Button";
import { Field, submitting } from "@/kit/Field";
import { useServer } from "@/state/live";
import { LocalModels } from "./LocalModels";
import { Progress } from "./Progress";

const PROVIDERS: Record<string, [title: string, hint: string]> = {
  anthropic: ["Anthropic", "API key"],
  openai: ["OpenAI", "API key"],
  gemini: ["Gemini", "API key"],
  openrouter: ["OpenRouter", "API key"],
  compatible: ["Other server", "vLLM, LM Studio"],
  ollama: ["Ollama", "No key"],
  local: ["Local model", "No key or server"],
  azure: ["Azure", "Endpoint and key"],
  bedrock: ["Bedrock", "Key or AWS login"],
  deepseek: ["DeepSeek", "API key"],
  groq: ["Groq", "API key"],
  mistral: ["Mistral", "API key"],
  vertex: ["Vertex AI", "Key or gcloud"],
};

type Props = { providers: Api["ProviderOffer"][]; onLeave: () => void };

const EXAMPLE_URLS: Record<string, string> = {
  compatible: "http://127.0.0.1:8000/v1",
  azure: "https://RESOURCE.openai.azure.com",
};
const KEY_IS_OPTIONAL = ["compatible", "bedrock", "vertex"];

export function SetupForm({ providers: all, onLeave }: Props) {
  // The others are named in one manifest, and what is set up here holds for every environment.
  const providers = all.filter((each) => each.name in PROVIDERS);
  const progress = useServer((state) => state.setup);
  const [provider, setProvider] = useState(providers[0]);
  const start = useMutation({
    mutationFn: (read: (name: string) => string) => {
      const body = {
        model: `${provider?.name}:${read("model").trim()}`,
        key: read("key").trim() || undefined,
        base_url: read("base_url").trim() || undefined,
      };
      return data(api.POST("/api/setup", { body }));
    },
  });
  const busy = !["idle", "done", "failed"].includes(progress.stage);
  const [wasBusy, setWasBusy] = useState(false);
  if (busy && !wasBusy) setWasBusy(true);
  // A result from before this form opened is not this form's to show.
  const started = wasBusy || start.isSuccess;
  const done = started && progress.stage === "done";
  return (
    <form onSubmit={submitting(start.mutate)} className="space-y-4">
      <fieldset disabled={busy || done} className="min-w-0 space-y-4">
        <div
          role="radiogroup"
          aria-label="Provider"
          className="grid grid-cols-2 gap-2 sm:grid-cols-4"
        >
          {providers.map((each) => (
            <label
              key={each.name}
              className="relative cursor-pointer rounded-lg border px-2.5 py-2 outline-accent hover:border-edge has-checked:border-accent has-checked:bg-accent-soft has-focus-visible:outline-2"
            >
              <input
                type="radio"
                name="provider"
                checked={each.name === provider?.name}
                onChange={() => setProvider(each)}
                className="absolute inset-0 size-full cursor-pointer opacity-0"
              />
              <span className="block font-medium">{PROVIDERS[each.name]?.[0]}</span>
              <span className="text-xs text-muted">{PROVIDERS[each.name]?.[1]}</span>
            </label>
          ))}
        </div>
        {provider?.name === "local" ? (
          <LocalModels />
        ) : (
          provider && <Remote key={provider.name} provider={provider} />
        )}
      </fieldset>
      {started && <Progress progress={progress} />}
      <Alert>{start.error?.message}</Alert>
      <div className="flex justify-end gap-2">
        <Button look={done ? "primary" : "quiet"} onClick={onLeave}>
          {done ? "Start" : "Not now"}
        </Button>
        {!done && (
          <Button type="submit" look="primary" disabled={busy || start.isPending}>
            {provider?.name === "local" ? "Download and test" : "Test and save"}
          </Button>
        )}
      </div>
    </form>
  );
}

function Remote({
  provider: { name, models, missing, problem },
}: {
  provider: Api["ProviderOffer"];
}) {
  const optional = KEY_IS_OPTIONAL.includes(name);
  return (
    <>
      {name in EXAMPLE_URLS && (
        <Field
          label="Base URL"
          name="base_url"
          type="url"
          required={!!missing}
          placeholder={EXAMPLE_URLS[name]}
        />
      )}
      {name !== "ollama" && (
        <Field
          label="API key"
          name="key"
          type="password"
          required={!!missing && !optional}
          placeholder={
            optional ? "Optional" : missing ? "Will be saved, readable only by you" : "Already set"
          }
        />
      )}
      <Field label="Model" name="model" list="models" required defaultValue={models[0]} />
      <datalist id="models">
        {models.map((id) => (
          <option key={id} value={id} />
        ))}
      </datalist>
      <Alert warning>{!missing && problem}</Alert>
    </>
  );
}
