import { hide, show, useOverlays } from "@/state/overlays";
import { settingNamed } from "@/views/settings/keys";
import { Link } from "./Link";

/** A dialog, or the Transcript on a phone, would cover the setting. */
function uncover() {
  hide();
  useOverlays.setState({ sheet: false });
}

const LINK = "underline underline-offset-2";

/** The server's words. What is in backticks is code, and a setting's name leads to the setting. */
export function Worded({ text, links = true }: { text: string; links?: boolean }) {
  return text.split(/`([^`\n]+)`/).map((part, index, parts) => {
    if (index % 2 === 0) return part;
    // An object may have a key of the same name, and then its file is named.
    const isOwn = /^ in \S+\.md\b/.test(parts[index + 1] ?? "");
    return (
      // biome-ignore lint/suspicious/noArrayIndexKey: the parts have no other identity
      <code key={index} className="text-[0.92em]">
        {links && !isOwn ? <Linked code={part} /> : part}
      </code>
    );
  });
}

function Linked({ code }: { code: string }) {
  if (code === "prompt_objects setup") {
    return (
      <button type="button" onClick={() => show("setup")} className={LINK}>
        {code}
      </button>
    );
  }
  const setting = settingNamed(code);
  if (!setting) return code;
  return (
    <Link to={{ view: "settings", setting }} onClick={uncover} className={LINK}>
      {code}
    </Link>
  );
}
