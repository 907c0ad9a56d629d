import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { MessageSquare } from "lucide-react";
import { useState } from "react";
import { api, data } from "@/api/client";
import { Ago } from "@/kit/Ago";
import { Choice, Picker } from "@/kit/Picker";
import { useDebounced } from "@/lib/hooks";
import { hide, showTranscript } from "@/state/overlays";
import { go, useWorkspace } from "@/state/route";

export function Search() {
  const [typed, setTyped] = useState("");
  const query = { q: useDebounced(typed.trim()), workspace_session_id: useWorkspace() };
  const found = useQuery({
    queryKey: ["search", query],
    queryFn: async () =>
      query.q ? (await data(api.GET("/api/search", { params: { query } }))).hits : [],
    placeholderData: keepPreviousData,
  });
  const nothing = found.isFetching ? "Searching…" : "No message in this workspace has that.";
  return (
    <Picker
      searched
      title="Search threads"
      placeholder="Search all threads"
      empty={found.error?.message ?? (query.q ? nothing : "Type what was said.")}
      onType={setTyped}
      onClose={hide}
    >
      {found.data?.map((hit) => (
        <Choice
          key={hit.id}
          value={String(hit.id)}
          icon={MessageSquare}
          onSelect={() => {
            go({ object: hit.po_name, thread: hit.thread_id, at: String(hit.id) });
            showTranscript();
            hide();
          }}
        >
          <div className="min-w-0 flex-1">
            <div className="truncate text-xs text-muted">
              {hit.speaker === hit.po_name ? hit.speaker : `${hit.speaker} → ${hit.po_name}`}
            </div>
            <div className="line-clamp-2 wrap-anywhere">
              {hit.before}
              <mark className="rounded-sm bg-warn-soft font-medium text-warn">{hit.match}</mark>
              {hit.after}
            </div>
          </div>
          <Ago time={hit.at} />
        </Choice>
      ))}
    </Picker>
  );
}
