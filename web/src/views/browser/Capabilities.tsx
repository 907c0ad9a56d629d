import { useQuery } from "@tanstack/react-query";
import { FileCode, Plus, X } from "lucide-react";
import { useState } from "react";
import { useChange } from "@/api/changes";
import { type Api, api, cache, data } from "@/api/client";
import { Badge } from "@/kit/Badge";
import { Button } from "@/kit/Button";
import { Code } from "@/kit/Code";
import { Fold } from "@/kit/Fold";
import { Loaded } from "@/kit/Loaded";
import { Scroll, Section } from "@/kit/Pane";
import { Choice, Choices, Picker } from "@/kit/Picker";
import { SourceDialog } from "./SourcePane";

type Offer = Api["CapabilityOffer"];

const GROUPS: Record<string, Offer["kind"][]> = {
  Delegates: ["object"],
  Custom: ["custom", "learned"],
  "MCP servers": ["mcp"],
  Standard: ["stdlib"],
  Universal: ["universal"],
};

const grouped = (offers: Offer[]) =>
  Object.entries(GROUPS).map(([title, kinds]) => ({
    title,
    offers: offers.filter((each) => kinds.includes(each.kind)),
  }));

export function Capabilities({ object: po_name }: { object: string }) {
  const [adding, setAdding] = useState(false);
  const [opened, setOpened] = useState<string | null>(null);
  const query = useQuery({
    queryKey: ["definitions", "capabilities", po_name],
    queryFn: async () =>
      (await data(api.GET("/api/capabilities", { params: { query: { po_name } } }))).capabilities,
  });
  const toggle = useChange(async ({ name, held }: Offer) => {
    const params = { path: { po_name, name } };
    const route = "/api/prompt_objects/{po_name}/capabilities/{name}";
    setAdding(false);
    await data(held ? api.DELETE(route, { params }) : api.PUT(route, { params }));
    await cache.invalidateQueries({ queryKey: ["definitions"] });
  });
  return (
    <Loaded query={query}>
      {(all) => (
        <Scroll className="space-y-4 p-3">
          <Button icon={Plus} onClick={() => setAdding(true)}>
            Add a capability
          </Button>
          {grouped(all.filter((each) => each.held))
            .filter(({ title, offers }) => offers.length || title !== "MCP servers")
            .map(({ title, offers }) => (
              <Section key={title} title={title}>
                <div>
                  {offers.map((offer) => (
                    <div key={offer.name} className="grid grid-cols-[1fr_auto_auto]">
                      <Fold summary={<Summary offer={offer} />}>
                        <p className="text-muted">{offer.description}</p>
                        <Code value={offer.parameters} />
                      </Fold>
                      {offer.path && (
                        <Button
                          icon={FileCode}
                          label={`Open the code of ${offer.name}`}
                          onClick={() => setOpened(offer.path)}
                        />
                      )}
                      <Button
                        icon={X}
                        label={`Remove ${offer.name}`}
                        disabled={toggle.isPending}
                        onClick={() => toggle.mutate(offer)}
                      />
                    </div>
                  ))}
                  {!offers.length && <p className="px-2 text-muted">None</p>}
                </div>
              </Section>
            ))}
          {opened && <SourceDialog path={opened} onClose={() => setOpened(null)} />}
          {adding && (
            <Picker
              title="Add a capability"
              placeholder={`What should ${po_name} be able to use?`}
              onClose={() => setAdding(false)}
            >
              {grouped(all.filter((each) => !each.held && each.name !== po_name)).map(
                ({ title, offers }) =>
                  offers.length > 0 && (
                    <Choices key={title} heading={title}>
                      {offers.map((offer) => (
                        <Choice
                          key={offer.name}
                          value={offer.name}
                          icon={Plus}
                          onSelect={() => toggle.mutate(offer)}
                        >
                          <Summary offer={offer} />
                        </Choice>
                      ))}
                    </Choices>
                  ),
              )}
            </Picker>
          )}
        </Scroll>
      )}
    </Loaded>
  );
}

function Summary({ offer }: { offer: Offer }) {
  return (
    <>
      <code className="truncate text-xs font-medium">{offer.name}</code>
      <span className="w-0 flex-1 truncate text-xs text-muted">{offer.description}</span>
      {offer.kind === "learned" && <Badge>sandboxed</Badge>}
      {offer.guarded && <Badge tone="warn">guarded</Badge>}
    </>
  );
}
