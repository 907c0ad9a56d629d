import { memo } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";
import { Boundary } from "./Boundary";

const OUTSIDE = { target: "_blank", rel: "noreferrer" };
const PLUGINS = [remarkGfm];

const COMPONENTS: Components = {
  a: ({ href, children }) => (
    <a href={href} {...OUTSIDE}>
      {children}
    </a>
  ),
  // Loading an image would send its address, and whatever a model put in it, to any host.
  img: ({ src, alt }) => (
    <a href={src} title={src} {...OUTSIDE}>
      Image: {alt || src}
    </a>
  ),
  input: ({ checked }) => <span>{checked ? "☑" : "☐"}</span>,
};

/** HTML in the text stays text. What nests too deep to be parsed is shown plain. */
export const Markdown = memo(function Markdown({ text }: { text: string }) {
  return (
    <div className="markdown">
      <Boundary fallback={<p className="whitespace-pre-wrap">{text}</p>}>
        <ReactMarkdown remarkPlugins={PLUGINS} components={COMPONENTS}>
          {text}
        </ReactMarkdown>
      </Boundary>
    </div>
  );
});
