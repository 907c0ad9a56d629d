import type { LucideIcon } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Button } from "./Button";
import { Dialog } from "./Dialog";

type Props = {
  icon: LucideIcon;
  label: string;
  verb: string;
  run: () => void;
  children: ReactNode;
};

/** An icon button that says what will happen, and asks first. */
export function Confirm({ icon, label, verb, run, children }: Props) {
  const [asking, setAsking] = useState(false);
  const close = () => setAsking(false);
  return (
    <>
      <Button icon={icon} label={label} onClick={() => setAsking(true)} />
      {asking && (
        <Dialog title={`${label}?`} onClose={close}>
          <p className="text-muted">{children}</p>
          <div className="flex justify-end gap-2">
            <Button onClick={close}>Cancel</Button>
            <Button
              look="danger"
              onClick={() => {
                close();
                run();
              }}
            >
              {verb}
            </Button>
          </div>
        </Dialog>
      )}
    </>
  );
}
