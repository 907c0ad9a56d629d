import { useQuery } from "@tanstack/react-query";
import { type FocusEvent, useState } from "react";
import { type Api, api, data } from "@/api/client";
import { Alert } from "@/kit/Alert";
import { Button } from "@/kit/Button";
import { Field } from "@/kit/Field";
import { useDraft } from "@/state/drafts";
import { useServer } from "@/state/live";
import { inFormWords, isSameServer, PROVIDERS } from "./providers";

const MODELS_SHOWN = 12;

type Offer = Api["ProviderOffer"];

/** The saved address is shown without its secrets, so it is sent only if it was changed. */
export const entered = (offer: Offer, url: string, key: string) => ({
  base_url: url.trim() === offer.base_url ? undefined : url.trim() || undefined,
  key: key.trim() || undefined,
});

/** The address, key and model of a provider that is reached over the network. */
export function RemoteFields({ offer, quiet }: { offer: Offer; quiet: boolean }) {
  const { name, base_url: savedUrl = "", missing, problem } = offer;
  const { exampleUrl, keyIsOptional } = PROVIDERS[name] ?? {};
  const [keptUrl, keepUrl] = useDraft<string>(`setup ${name} url`);
  const [keptModel, keepModel] = useDraft<string>(`setup ${name} model`);
  const [typedUrl, setUrl] = useState(keptUrl);
  const url = typedUrl ?? savedUrl;
  const [key, setKey] = useState("");
  const { listing, ask } = useListing(offer, url, key);
  const current = useServer((state) => state.model.current);

  const isMoved = !!savedUrl && url !== savedUrl && !isSameServer(url, savedUrl);
  const hasKey = offer.has_key && !isMoved;
  const models = listing.data?.models ?? (isMoved ? [] : offer.models);
  const inUse = !isMoved && current?.startsWith(`${name}:`) && current.slice(name.length + 1);
  const model = keptModel ?? (inUse || models[0] || "");
  const trouble = listing.error?.message ?? (listing.isEnabled || missing ? null : problem);
  return (
    <>
      {exampleUrl && (
        <Field
          label="Base URL"
          name="base_url"
          inputMode="url"
          required
          placeholder={exampleUrl}
          value={url}
          onChange={({ target: { value } }) => {
            setUrl(value);
            // A login or a query may be a secret.
            keepUrl(value.replace(/[^/]*@/, "").replace(/\?.*/, ""));
          }}
          onBlur={ask}
        />
      )}
      {listing.data?.base_url === `${url.trim().replace(/\/$/, "")}/v1` && (
        <p className="-mt-3 text-xs text-muted">It answers under /v1, so that is added.</p>
      )}
      {offer.key_variable && (
        <Field
          label="API key"
          name="key"
          type="password"
          required={!hasKey && !keyIsOptional}
          placeholder={keyHint(offer, isMoved)}
          value={key}
          onChange={({ target }) => setKey(target.value)}
          onBlur={ask}
        />
      )}
      <Field
        label="Model"
        name="model"
        list="models"
        // With none, the server's first is taken.
        required={!listsItsModels(name)}
        placeholder={listing.isFetching ? "Asking the server…" : undefined}
        value={model}
        onChange={({ target }) => keepModel(target.value)}
      />
      <datalist id="models">
        {models.map((id) => (
          <option key={id} value={id} />
        ))}
      </datalist>
      <fieldset aria-label="On offer" className="-mt-2 flex min-w-0 flex-wrap gap-1.5 empty:hidden">
        {models.slice(0, MODELS_SHOWN).map((id) => (
          <Button
            key={id}
            aria-pressed={id === model}
            onClick={() => keepModel(id)}
            className="max-w-full font-mono text-xs font-normal aria-pressed:border-accent aria-pressed:bg-accent-soft"
          >
            <span className="truncate">{id}</span>
          </Button>
        ))}
        {models.length > MODELS_SHOWN && (
          <span className="self-center text-xs text-muted">
            Type to find the other {models.length - MODELS_SHOWN}.
          </span>
        )}
      </fieldset>
      {!quiet && <Alert warning>{trouble && inFormWords(trouble, offer)}</Alert>}
    </>
  );
}

function keyHint({ name, has_key }: Offer, isMoved: boolean) {
  if (has_key && isMoved) return "The key that is set stays with its own address";
  if (has_key) return "A key is set. Leave this empty to keep it.";
  return PROVIDERS[name]?.keyIsOptional ? "Optional" : "Will be saved, readable only by you";
}

const listsItsModels = (name: string) => name === "compatible" || name === "ollama";

/** The server is asked when a field is left: an address that is half typed may be another's. */
function useListing(offer: Offer, url: string, key: string) {
  const [asked, setAsked] = useState(entered(offer, url, key));
  const provider = offer.name;
  const listing = useQuery<Api["Served"]>({
    queryKey: ["served", provider, asked],
    gcTime: 0,
    placeholderData: (earlier) =>
      isSameServer(earlier?.base_url ?? "", url) ? earlier : undefined,
    enabled: listsItsModels(provider) && !!(asked.base_url || (asked.key && offer.base_url)),
    queryFn: () => {
      const body = { ...asked, provider: provider as Api["OwnServer"]["provider"] };
      return data(api.POST("/api/setup/models", { body }));
    },
  });
  function ask({ relatedTarget }: FocusEvent) {
    // The answer would move the button from under the pointer.
    if (relatedTarget?.matches("[type=submit]")) return;
    const now = entered(offer, url, key);
    if (listing.isError && JSON.stringify(now) === JSON.stringify(asked)) listing.refetch();
    setAsked(now);
  }
  return { listing, ask };
}
