import { TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { Worded } from "./Worded";

type Props = {
  children: ReactNode;
  warning?: boolean;
  /** False where a key such as `model` is an object's own, and not the manifest's. */
  links?: boolean;
};

export function Alert({ children, warning, links }: Props) {
  if (!children) return null;
  const colours = warning ? "bg-warn-soft text-warn" : "bg-bad-soft text-bad";
  return (
    <div role="alert" className={`flex gap-2 rounded-md px-2.5 py-2 ${colours}`}>
      <TriangleAlert className="mt-0.5" />
      <div className="min-w-0 flex-1 whitespace-pre-wrap wrap-anywhere">
        {typeof children === "string" ? <Worded text={children} links={links} /> : children}
      </div>
    </div>
  );
}
