import { markdownKeymap, markdownLanguage } from "@codemirror/lang-markdown";
import { yaml, yamlFrontmatter } from "@codemirror/lang-yaml";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorView, keymap } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import CodeMirror, { ExternalChange, Prec } from "@uiw/react-codemirror";
import { useEffect, useMemo, useState } from "react";

// `markdown()` would bring the parsers of HTML, CSS and JavaScript, a third of the editor's size.
const MARKDOWN = [
  yamlFrontmatter({ content: markdownLanguage }),
  Prec.high(keymap.of(markdownKeymap)),
];

const COLOURS = HighlightStyle.define([
  { tag: [tags.propertyName, tags.link, tags.url], color: "var(--color-accent)" },
  { tag: [tags.heading, tags.strong], fontWeight: "700" },
  { tag: tags.emphasis, fontStyle: "italic" },
  { tag: [tags.monospace, tags.string], color: "var(--color-warn)" },
  { tag: [tags.meta, tags.comment, tags.punctuation], color: "var(--color-muted)" },
]);

const THEME = EditorView.theme({
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--font-mono)", fontSize: "12.5px", lineHeight: "1.65" },
  ".cm-content": { padding: "10px 0", caretColor: "var(--color-ink)" },
  ".cm-gutters": {
    background: "none",
    border: "none",
    color: "var(--color-muted)",
    padding: "0 6px",
  },
  ".cm-panels": { background: "var(--color-raised)", color: "var(--color-ink)" },
});

const SETUP = {
  foldGutter: false,
  drawSelection: false,
  autocompletion: false,
  closeBrackets: false,
  highlightActiveLine: false,
  highlightActiveLineGutter: false,
  syntaxHighlighting: false,
};

type Props = { path: string; text: string; editable: boolean; onChange: (text: string) => void };

/** Only what differs is replaced, so that a merge leaves the cursor and the scrolling alone. */
function changeBetween(old: string, text: string) {
  const most = Math.min(old.length, text.length);
  let [from, end] = [0, 0];
  while (from < most && old[from] === text[from]) from++;
  while (from + end < most && old.at(-1 - end) === text.at(-1 - end)) end++;
  return { from, to: old.length - end, insert: text.slice(from, text.length - end) };
}

export default function Editor({ path, text, editable, onChange }: Props) {
  // The wrapper applies a changed `value` late, and so can put old text over what was typed since.
  const [first] = useState(text);
  const [view, setView] = useState<EditorView>();
  useEffect(() => {
    if (!view || view.state.doc.toString() === text) return;
    const changes = changeBetween(view.state.doc.toString(), text);
    view.dispatch({ changes, annotations: ExternalChange.of(true) });
  }, [view, text]);

  const extensions = useMemo(
    () => [
      path.endsWith(".md") ? MARKDOWN : path.endsWith(".py") ? [] : yaml(),
      syntaxHighlighting(COLOURS),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": `Source of ${path}`, tabindex: "0" }),
    ],
    [path],
  );
  return (
    <CodeMirror
      value={first}
      onCreateEditor={setView}
      readOnly={!editable}
      onChange={onChange}
      theme={THEME}
      extensions={extensions}
      basicSetup={SETUP}
      indentWithTab={false}
      height="100%"
      className="min-h-0 flex-1"
    />
  );
}
