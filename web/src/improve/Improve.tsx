import { Loaded } from "@/kit/Loaded";
import { useDraft } from "@/state/drafts";
import { useSearch } from "./requests";
import { SearchForm, type Typed, typedFrom } from "./SearchForm";
import { SearchView } from "./SearchView";

/** The object's last search, or the form for a new one while that has a draft. */
export function Improve({ object }: { object: string }) {
  const [draft, setDraft] = useDraft<Typed>(`search ${object}`);
  return (
    <Loaded query={useSearch(object)}>
      {({ search, ...state }) =>
        search && (state.running || !draft) ? (
          <SearchView
            object={object}
            search={search}
            {...state}
            onNew={() => setDraft(typedFrom(search.options))}
          />
        ) : (
          <SearchForm object={object} typed={draft} onChange={setDraft} hasLast={!!search} />
        )
      }
    </Loaded>
  );
}
