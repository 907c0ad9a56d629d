import { settingNamed } from "@/views/settings/keys";
import { Worded } from "./Worded";

/** Links to the settings that an error names, for one that has to be shown verbatim. */
export function SettingsNamed({ text }: { text: string }) {
  const named = new Set(text.match(/`[^`\n]+`/g)?.filter((c) => settingNamed(c.slice(1, -1))));
  if (!named.size) return null;
  return (
    <p className="text-xs text-muted">
      <Worded text={`In Settings: ${[...named].join(", ")}`} />
    </p>
  );
}
