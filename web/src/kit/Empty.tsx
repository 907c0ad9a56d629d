import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "./Button";

type Props = {
  icon: LucideIcon;
  title: string;
  children?: ReactNode;
  action?: [label: string, run: () => void];
};

/** Says what belongs here, and offers to make the first one. */
export function Empty({ icon: Icon, title, children, action }: Props) {
  return (
    <div className="flex h-full flex-1 flex-col items-center justify-center gap-1.5 p-6 text-center">
      <span className="mb-2 rounded-xl border bg-surface p-2.5 text-accent shadow-card">
        <Icon className="size-5" strokeWidth={1.6} />
      </span>
      <p className="max-w-full text-[0.95rem] font-semibold wrap-anywhere">{title}</p>
      <p className="max-w-80 leading-relaxed text-balance text-muted wrap-anywhere">{children}</p>
      {action && (
        <Button className="mt-2.5" onClick={() => action[1]()}>
          {action[0]}
        </Button>
      )}
    </div>
  );
}

/** The same, for a small pane. */
export function Hint({ children }: { children: ReactNode }) {
  return (
    <p className="grid h-full place-items-center p-3 text-center text-balance text-muted">
      {children}
    </p>
  );
}
