import type { LucideIcon } from "lucide-react";
import { DropdownMenu } from "radix-ui";
import type { ReactNode } from "react";
import { Keys } from "./Badge";

export type MenuItem = { title: string; icon: LucideIcon; keys?: string; run: () => void };

/** The child is the button that opens it. */
export function Menu({ items, children }: { items: MenuItem[]; children: ReactNode }) {
  return (
    <DropdownMenu.Root modal={false}>
      <DropdownMenu.Trigger asChild>{children}</DropdownMenu.Trigger>
      <DropdownMenu.Portal>
        <DropdownMenu.Content align="end" sideOffset={4} className="floating min-w-48 p-1">
          {items.map(({ title, icon: Icon, keys, run }) => (
            <DropdownMenu.Item
              key={title}
              onSelect={() => run()}
              className="row cursor-pointer outline-none data-highlighted:bg-raised"
            >
              <Icon className="text-muted" />
              <span className="flex-1">{title}</span>
              {keys && <Keys keys={keys} />}
            </DropdownMenu.Item>
          ))}
        </DropdownMenu.Content>
      </DropdownMenu.Portal>
    </DropdownMenu.Root>
  );
}
