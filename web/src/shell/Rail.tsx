import { Ellipsis } from "lucide-react";
import { Link } from "@/kit/Link";
import { Menu } from "@/kit/Menu";
import { usePhone } from "@/lib/hooks";
import { useOverlays } from "@/state/overlays";
import { go, useRoute, VIEWS, type View } from "@/state/route";
import { VIEW_DETAILS } from "./views";

/** The views of the whole environment stand apart, and on a phone they share a menu. */
const APART = VIEWS.slice(VIEWS.indexOf("history"));
const TAB =
  "flex flex-col items-center gap-1 rounded-lg py-1.5 text-[0.66rem] font-medium text-muted hover:bg-raised aria-[current]:bg-accent-soft aria-[current]:text-accent max-md:flex-1 md:w-15 md:py-2";

const uncover = () => useOverlays.setState({ sheet: false });

function itemOf(view: View) {
  const run = () => {
    uncover();
    go({ view });
  };
  return { ...VIEW_DETAILS[view], run };
}

export function Rail() {
  const current = useRoute((route) => route.view) as View;
  const phone = usePhone();
  return (
    <nav
      aria-label="Views"
      className="flex p-1.5 max-md:border-t md:flex-col md:gap-1 md:overflow-y-auto md:border-r"
    >
      {VIEWS.filter((view) => !(phone && APART.includes(view))).map((view, index) => {
        const { title, short, icon: Icon } = VIEW_DETAILS[view];
        return (
          <Link
            key={view}
            to={{ view }}
            title={`${title} (${index + 1})`}
            aria-current={view === current ? "page" : undefined}
            onClick={uncover}
            className={`${TAB} ${view === APART[0] ? "mt-auto" : ""}`}
          >
            <Icon className="size-4.5" strokeWidth={1.7} />
            {short}
          </Link>
        );
      })}
      {phone && (
        <Menu items={APART.map(itemOf)}>
          <button type="button" aria-current={APART.includes(current) || undefined} className={TAB}>
            <Ellipsis className="size-4.5" strokeWidth={1.7} />
            More
          </button>
        </Menu>
      )}
    </nav>
  );
}
