import { useQuery } from "@tanstack/react-query";
import { type Api, api, data } from "@/api/client";
import { Alert } from "@/kit/Alert";
import { Loaded } from "@/kit/Loaded";
import { bytes } from "@/lib/format";
import { useDraft } from "@/state/drafts";
import { inFormWords } from "./providers";

export function LocalModels({ offer }: { offer: Api["ProviderOffer"] }) {
  const [kept, keep] = useDraft<string>("setup local model");
  const query = useQuery({ queryKey: ["local"], queryFn: () => data(api.GET("/api/setup/local")) });
  return (
    <Loaded query={query}>
      {({ models, caveat, installed, installable }) => (
        <div role="radiogroup" aria-label="Model" className="space-y-2">
          {models.map(({ id, download_bytes: size, problem }) => (
            <label key={id} className="row cursor-pointer flex-wrap border">
              <input
                type="radio"
                name="model"
                value={id}
                checked={id === (kept ?? (models.find((each) => !each.problem) ?? models[0])?.id)}
                onChange={() => keep(id)}
                className="accent-accent"
              />
              <span className="flex-1 font-mono text-xs">{id}</span>
              <span className="text-xs text-muted">
                {problem && inFormWords(problem, offer)}
                {size != null && (size ? `${bytes(size)} to download` : "On this machine")}
              </span>
            </label>
          ))}
          <p className="text-muted">
            {inFormWords(caveat, offer)}{" "}
            {!installed && installable && "The package that runs it is installed first."}
          </p>
          <Alert warning>
            {!installed && !installable && "Install Prompt Objects with the extra “local” first."}
          </Alert>
        </div>
      )}
    </Loaded>
  );
}
