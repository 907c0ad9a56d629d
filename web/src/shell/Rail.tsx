import { Link } from "@/kit/Link";
import { useOverlays } from "@/state/overlays";
import { useRoute, VIEWS } from "@/state/route";
import { VIEW_DETAILS } from "./views";

export function Rail() {
  const current = useRoute((route) => route.view);
  return (
    <nav aria-label="Views" className="flex gap-1 p-1.5 max-md:border-t md:flex-col md:border-r">
      {VIEWS.map((view, index) => {
        const { title, short, icon: Icon } = VIEW_DETAILS[view];
        return (
          <Link
            key={view}
            to={{ view }}
            title={`${title} (${index + 1})`}
            aria-current={view === current ? "page" : undefined}
            onClick={() => useOverlays.setState({ sheet: false })}
            className="flex flex-col items-center gap-1 rounded-lg py-1.5 text-[0.66rem] font-medium text-muted hover:bg-raised aria-[current]:bg-accent-soft aria-[current]:text-accent max-md:flex-1 md:w-15 md:py-2"
          >
            <Icon className="size-4.5" strokeWidth={1.7} />
            {short}
          </Link>
        );
      })}
    </nav>
  );
}
