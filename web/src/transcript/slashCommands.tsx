// Slash commands, and the environment's prompts among them. A command wins a name. The server
// reads a prompt's line, as it does for the REPL.
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type KeyboardEvent, useState } from "react";
import { type Api, api, data, Refused } from "@/api/client";
import { show } from "@/state/overlays";

/** A path such as /etc/hosts starts a message. */
const COMMAND = /^\/(?:prompt +)?([\p{L}\p{N}_.-]+)(?:\s+(.*))?$/su;
const COMPLETABLE = /^\/.{0,998}$/;
const MENU = "slash-menu";

const COMMANDS = [
  { text: "diff", start: 1, description: "Show the files that the last run changed" },
  { text: "undo", start: 1, description: "Put those files back" },
  { text: "redo", start: 1, description: "Take back an undo" },
] as const;

/** False if the line is a message. */
export function runCommand(line: string) {
  const command = COMMANDS.find(({ text }) => `/${text}` === line.trim().toLowerCase());
  if (command) show(command.text);
  return !!command;
}

/** A slash and a word that is nearly the name of a prompt. */
export class Misspelt extends Error {}

/** The message that a draft stands for. A word that is like no prompt, as in /tmp, is just text. */
export async function filledIn<Draft extends { text: string; files: File[] }>(draft: Draft) {
  const [, name, content = ""] = COMMAND.exec(draft.text.trim()) ?? [];
  if (!name) return draft;
  const request = { params: { path: { name } }, body: { content } };
  const filled = await data(api.POST("/api/prompts/{name}/render", request)).catch((error) => {
    if (!(error instanceof Refused && error.status === 404)) throw error;
    if (error.message.includes("Did you mean")) throw new Misspelt(error.message);
  });
  if (!filled) return draft;
  const images = filled.attachments.map((each) => {
    const bytes = Uint8Array.from(atob(each.data), (character) => character.charCodeAt(0));
    return new File([bytes], each.name, { type: each.media_type });
  });
  return { ...draft, text: filled.content, files: [...images, ...draft.files] };
}

async function suggest(line: string) {
  const found = await data(api.GET("/api/prompts/suggestions", { params: { query: { line } } }));
  const commands = COMMANDS.filter(({ text }) => `/${text}`.startsWith(line));
  const prompts = found.suggestions.filter(
    (each) => !commands.some(({ text }) => text === each.text),
  );
  // A command that is typed in full comes first, so that Enter runs it.
  const isTyped = commands.some(({ text }) => `/${text}` === line);
  return { line, suggestions: isTyped ? [...commands, ...prompts] : [...prompts, ...commands] };
}

/** `field` goes on the text field, and `takes` says whether the menu has used a key. */
export function useSlashMenu(line: string, write: (line: string) => void) {
  const [walked, setWalked] = useState({ line: "", index: 0 });
  const [dismissed, setDismissed] = useState("");
  const wanted = COMPLETABLE.test(line) && line !== dismissed;
  const { data: found } = useQuery({
    queryKey: ["suggestions", line],
    queryFn: () => suggest(line),
    enabled: wanted,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const choices = (wanted && found?.suggestions) || [];
  const index = walked.line === line ? walked.index : 0;
  const chosen = choices[index];
  const isCurrent = found?.line === line;

  function accept({ text, start }: Api["Suggestion"]) {
    // The server counts characters, and not UTF-16 units.
    const before = [...(found?.line ?? "")].slice(0, start).join("");
    write(`${before}${text}${/[=/]$/.test(text) ? "" : " "}`);
  }

  function takes(event: KeyboardEvent) {
    if (!chosen || event.shiftKey || event.nativeEvent.isComposing) return false;
    const step = { ArrowDown: 1, ArrowUp: choices.length - 1 }[event.key];
    // Enter sends, unless the person has walked the list or is still within the prompt's name.
    const picks = walked.line === line || (chosen.start === 1 && line !== `/${chosen.text}`);
    if (step !== undefined) setWalked({ line, index: (index + step) % choices.length });
    else if (event.key === "Escape") setDismissed(line);
    else if (event.key !== "Tab" && !(event.key === "Enter" && picks && isCurrent)) return false;
    else if (isCurrent) accept(chosen);
    event.preventDefault();
    event.stopPropagation();
    return true;
  }

  const menu = chosen && (
    <div
      id={MENU}
      role="listbox"
      aria-label="Prompts"
      aria-busy={!isCurrent}
      className="max-h-48 overflow-y-auto border-b p-1.5"
    >
      {choices.map((each, at) => (
        <button
          key={each.text}
          ref={(row) => void (at === index && row?.scrollIntoView({ block: "nearest" }))}
          id={`${MENU}-${at}`}
          type="button"
          role="option"
          tabIndex={-1}
          aria-selected={at === index}
          data-selected={at === index}
          className="row cursor-pointer"
          onMouseDown={(event) => event.preventDefault()}
          onClick={() => accept(each)}
        >
          <code>{each.start === 1 ? `/${each.text}` : each.text}</code>
          <span className="truncate text-muted">{each.description}</span>
        </button>
      ))}
    </div>
  );
  const field = chosen && { "aria-controls": MENU, "aria-activedescendant": `${MENU}-${index}` };
  return { menu, field, takes };
}
