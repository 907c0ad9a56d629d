import { useEffect, useState } from "react";
import { useChange, useSubmit } from "@/api/changes";
import { type Api, api, cache, data } from "@/api/client";
import { Alert } from "@/kit/Alert";
import { Button } from "@/kit/Button";
import { submitting } from "@/kit/Field";
import { draftKeys, keepDraft, useDraft } from "@/state/drafts";
import { useLive, useServer } from "@/state/live";
import { LocalModels } from "./LocalModels";
import { Progress } from "./Progress";
import { inFormWords, PROVIDER_DRAFT, PROVIDERS } from "./providers";
import { entered, RemoteFields } from "./RemoteFields";

type Props = { providers: Api["ProviderOffer"][]; onLeave: () => void };

export function SetupForm({ providers: all, onLeave }: Props) {
  const providers = all.filter((each) => each.name in PROVIDERS);
  const { current, manifest } = useServer((state) => state.model);
  const [kept, keep] = useDraft<string>(PROVIDER_DRAFT);
  const [chosen, choose] = useState(kept ?? current?.split(":")[0]);
  const offer = providers.find((each) => each.name === chosen) ?? providers[0];
  const { start, cancel, progress, busy } = useAttempt();
  const shown = busy || progress?.model?.split(":")[0] === offer?.name;
  const done = shown && progress?.stage === "done";
  useEffect(() => {
    if (!done) return;
    for (const key of draftKeys("setup ")) keepDraft(key);
    cache.invalidateQueries({ queryKey: ["providers"] });
  }, [done]);
  if (!offer) return null;

  const submit = submitting((read) => {
    const model = [offer.name, read("model").trim()].filter(Boolean).join(":");
    start.mutate({ model, ...entered(offer, read("base_url"), read("key")) });
  });
  const error = progress?.error ? inFormWords(progress.error, offer) : null;
  return (
    <form onSubmit={submit} className="space-y-4">
      <fieldset disabled={busy} hidden={done} className="min-w-0 space-y-4">
        <div
          role="radiogroup"
          aria-label="Provider"
          className="grid grid-cols-2 gap-2 sm:grid-cols-4"
        >
          {providers.map(({ name }) => (
            <label
              key={name}
              className="relative cursor-pointer rounded-lg border px-2.5 py-2 outline-accent hover:border-edge has-checked:border-accent has-checked:bg-accent-soft has-focus-visible:outline-2"
            >
              <input
                type="radio"
                name="provider"
                checked={name === offer.name}
                onChange={() => {
                  choose(name);
                  keep(name);
                  start.reset();
                }}
                className="absolute inset-0 size-full cursor-pointer opacity-0"
              />
              <span className="block font-medium">{PROVIDERS[name]?.title}</span>
              <span className="text-xs text-muted">{PROVIDERS[name]?.hint}</span>
            </label>
          ))}
        </div>
        {offer.name === "local" ? (
          <LocalModels offer={offer} />
        ) : (
          <RemoteFields key={offer.name} offer={offer} quiet={shown || start.isError} />
        )}
        {manifest && (
          <p className="text-xs text-muted">
            Once it works, it replaces <span className="font-mono">{manifest}</span> here.
          </p>
        )}
      </fieldset>
      {shown && progress && <Progress progress={{ ...progress, error }} />}
      <Alert>{start.error?.message}</Alert>
      <div className="flex justify-end gap-2">
        {done ? (
          <Button key="start" look="primary" autoFocus onClick={onLeave}>
            Start
          </Button>
        ) : (
          <Button look="quiet" onClick={onLeave}>
            {busy ? "Leave it running" : "Not now"}
          </Button>
        )}
        {busy && <Button onClick={() => cancel.mutate()}>Cancel</Button>}
        {!done && (
          <Button type="submit" look="primary" disabled={busy || start.isPending}>
            {offer.name === "local" ? "Download and test" : "Test and save"}
          </Button>
        )}
      </div>
    </form>
  );
}

const isBusy = ({ stage = "idle" }: Api["SetupProgress"]) =>
  !["idle", "done", "failed"].includes(stage);

/** The test that is under way, or that has ended since this form opened. */
function useAttempt() {
  const live = useServer((state) => state.setup);
  const start = useSubmit((body: Api["NewSetup"]) => data(api.POST("/api/setup", { body })));
  const cancel = useChange(() => data(api.DELETE("/api/setup")));
  const [watched, watch] = useState<number>();
  if (isBusy(live) && watched !== live.attempt) watch(live.attempt);
  // A server that has started again knows nothing of the test.
  const { reset } = start;
  useEffect(() => useLive.subscribe((now, was) => now.epoch !== was.epoch && reset()), [reset]);

  // The reply may be ahead of the socket.
  const ours = Math.max(start.data?.attempt ?? 0, watched ?? 0);
  const latest = (start.data?.attempt ?? 0) > (live.attempt ?? 0) ? start.data : live;
  const progress = ours && latest?.attempt === ours && !start.isError ? latest : undefined;
  return { start, cancel, progress, busy: !!progress && isBusy(progress) };
}
