import { Badge } from "./Badge";

/** A row that leads back to a draft whose form is closed. */
export function Unsaved({ onOpen, children }: { onOpen: () => void; children: string }) {
  return (
    <div className="shrink-0 px-1.5 first:pt-1.5">
      <button type="button" onClick={onOpen} className="row py-1">
        <Badge tone="warn">Unsaved</Badge>
        <span className="flex-1 truncate">{children}</span>
        <span className="font-medium text-accent">Continue</span>
      </button>
    </div>
  );
}
