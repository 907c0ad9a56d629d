import { Braces, Download, FileText, ListTree } from "lucide-react";
import { useChange } from "@/api/changes";
import { type Api, api, data } from "@/api/client";
import { Button } from "@/kit/Button";
import { Menu } from "@/kit/Menu";
import { download } from "@/lib/files";
import { shortId } from "@/lib/format";

export function ExportMenu({ object, thread }: { object: string; thread: string }) {
  const name = `${object}-${shortId(thread)}`;
  const path = { thread_id: thread };
  // As text: parsed here, the JSON's long numbers would be rounded.
  const exported = (format: "markdown" | "json") =>
    data(
      api.GET("/api/sessions/{thread_id}/export", {
        params: { path, query: { format } },
        parseAs: "text",
      }),
    );
  const texts = {
    md: async () => (JSON.parse(await exported("markdown")) as Api["Markdown"]).content,
    json: () => exported("json"),
    html: () =>
      data(api.GET("/api/sessions/{thread_id}/explorer", { params: { path }, parseAs: "text" })),
  };
  const { mutate } = useChange(async (ending: keyof typeof texts) =>
    download(`${name}.${ending}`, await texts[ending]()),
  );
  const items = [
    { title: "Markdown", icon: FileText, run: () => mutate("md") },
    { title: "JSON", icon: Braces, run: () => mutate("json") },
    { title: "Thread Explorer page", icon: ListTree, run: () => mutate("html") },
  ];
  return (
    <Menu items={items}>
      <Button icon={Download} label="Export the thread" />
    </Menu>
  );
}
