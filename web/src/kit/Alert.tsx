import { TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";

export function Alert({ children, warning }: { children: ReactNode; warning?: boolean }) {
  if (!children) return null;
  const colours = warning ? "bg-warn-soft text-warn" : "bg-bad-soft text-bad";
  return (
    <div role="alert" className={`flex gap-2 rounded-md px-2.5 py-2 ${colours}`}>
      <TriangleAlert className="mt-0.5" />
      <div className="min-w-0 flex-1 whitespace-pre-wrap wrap-anywhere">{children}</div>
    </div>
  );
}
