import { X } from "lucide-react";
import { Dialog as Radix } from "radix-ui";
import { type ReactNode, useState } from "react";
import { useSeen } from "@/lib/hooks";
import { Button } from "./Button";

type Props = {
  title: string;
  onClose: () => void;
  /** For content that has its own heading and padding. */
  bare?: boolean;
  /** The focus starts on the dialog, so that a stray key presses nothing in it. */
  unfocused?: boolean;
  children: ReactNode;
};

/** Open for as long as it is mounted. Esc closes it, and focus goes back to where it was. */
export function Dialog({ title, onClose, bare, unfocused, children }: Props) {
  const [opener] = useState(document.activeElement as HTMLElement | null);
  const seen = useSeen("dialog");
  return (
    <Radix.Root open onOpenChange={onClose}>
      <Radix.Portal>
        <Radix.Overlay className="fixed inset-0 z-50 bg-scrim" />
        <Radix.Content
          aria-describedby={undefined}
          onOpenAutoFocus={(event) => {
            if (!unfocused) return;
            event.preventDefault();
            (event.target as HTMLElement).focus();
          }}
          // The second click on the button that opened it lands outside.
          onPointerDownOutside={(event) => seen || event.preventDefault()}
          onCloseAutoFocus={() => document.activeElement === document.body && opener?.focus()}
          className="floating fixed inset-x-3 top-[10dvh] mx-auto flex max-h-[80dvh] max-w-xl flex-col overflow-hidden"
        >
          <Radix.Title className={bare ? "sr-only" : "border-b py-3 pr-12 pl-4 font-semibold"}>
            {title}
          </Radix.Title>
          {bare ? children : <div className="space-y-3 overflow-y-auto p-4">{children}</div>}
          <Button icon={X} label="Close" onClick={onClose} className="absolute top-2 right-2" />
        </Radix.Content>
      </Radix.Portal>
    </Radix.Root>
  );
}
