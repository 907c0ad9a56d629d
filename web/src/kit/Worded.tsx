import { hide, show, useOverlays } from "@/state/overlays";
import { settingNamed } from "@/views/settings/keys";
import { Link } from "./Link";

/** A dialog, or the Transcript on a phone, would cover the setting. */
function uncover() {
  hide();
  useOverlays.setState({ sheet: false });
}

/** The server's words. What is in backticks is code, and a setting's name leads to the setting. */
export function Worded({ text, links = true }: { text: string; links?: boolean }) {
  return text.split(/`([^`\n]+)`/).map((part, index, parts) => {
    if (index % 2 === 0) return part;
    if (links && part === "prompt_objects setup") {
      return (
        // biome-ignore lint/suspicious/noArrayIndexKey: the parts have no other identity
        <button
          key={index}
          type="button"
          onClick={() => show("setup")}
          className="underline underline-offset-2"
        >
          setup
        </button>
      );
    }
    // An object may have a key of the same name, and then its file is named.
    const isOwn = /^ in \S+\.md\b/.test(parts[index + 1] ?? "");
    const setting = links && !isOwn && settingNamed(part);
    return (
      // biome-ignore lint/suspicious/noArrayIndexKey: the parts have no other identity
      <code key={index} className="text-[0.92em]">
        {setting ? (
          <Link
            to={{ view: "settings", setting }}
            onClick={uncover}
            className="underline underline-offset-2"
          >
            {part}
          </Link>
        ) : (
          part
        )}
      </code>
    );
  });
}
