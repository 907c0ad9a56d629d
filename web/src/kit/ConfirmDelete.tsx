import type { ReactNode } from "react";
import { Alert } from "./Alert";
import { Button } from "./Button";
import { Dialog } from "./Dialog";

type Props = {
  title: string;
  change: { error: Error | null; isPending: boolean; mutate: () => void };
  onClose: () => void;
  /** The thing as it was when the person chose it. */
  children: ReactNode;
};

/** Asks before deleting a thing that may change meanwhile, and stays open to show a refusal. */
export function ConfirmDelete({ title, change, onClose, children }: Props) {
  return (
    <Dialog title={title} onClose={onClose}>
      {children}
      <Alert>{change.error?.message}</Alert>
      <div className="flex justify-end gap-2">
        <Button onClick={onClose}>Cancel</Button>
        <Button look="danger" disabled={change.isPending} onClick={() => change.mutate()}>
          Delete
        </Button>
      </div>
    </Dialog>
  );
}
