import { Braces, Download, FileText, ListTree } from "lucide-react";
import { useChange } from "@/api/changes";
import { address, api, data } from "@/api/client";
import { Button } from "@/kit/Button";
import { Menu } from "@/kit/Menu";
import { download } from "@/lib/files";
import { pretty, shortId } from "@/lib/format";

export function ExportMenu({ object, thread }: { object: string; thread: string }) {
  const name = `${object}-${shortId(thread)}`;
  const { mutate } = useChange(async (format: "markdown" | "json") => {
    const params = { path: { thread_id: thread }, query: { format } };
    const made = await data(api.GET("/api/sessions/{thread_id}/export", { params }));
    if ("format" in made) download(`${name}.md`, made.content);
    else download(`${name}.json`, pretty(made));
  });
  const explorer = () => open(address(`api/sessions/${encodeURIComponent(thread)}/explorer`));
  const items = [
    { title: "Markdown", icon: FileText, run: () => mutate("markdown") },
    { title: "JSON", icon: Braces, run: () => mutate("json") },
    { title: "Thread Explorer page", icon: ListTree, run: explorer },
  ];
  return (
    <Menu items={items}>
      <Button icon={Download} label="Export the thread" />
    </Menu>
  );
}
