import type { AnchorHTMLAttributes } from "react";
import { href, type Route, useRoute } from "@/state/route";

type Props = AnchorHTMLAttributes<HTMLAnchorElement> & { to: Partial<Route> };

export function Link({ to, className = "hover:text-accent hover:underline", ...rest }: Props) {
  return <a href={useRoute((route) => href(to, route))} className={className} {...rest} />;
}

export function ObjectLink({ name }: { name: string }) {
  return (
    <Link to={{ view: "browser", object: name }} className="truncate font-medium hover:underline">
      {name}
    </Link>
  );
}
