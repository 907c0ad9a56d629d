import { Command } from "cmdk";
import { type LucideIcon, Search } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { Dialog } from "./Dialog";
import { Scroll } from "./Pane";

type Props = {
  title: string;
  placeholder: string;
  onClose: () => void;
  onType?: (text: string) => void;
  /** The choices come from a search, so they are shown as they are. */
  searched?: boolean;
  empty?: string;
  footer?: ReactNode;
  children: ReactNode;
};

/** A dialog in which typing narrows a list, arrows walk it and Enter chooses. */
export function Picker({ title, placeholder, onClose, onType, searched, ...rest }: Props) {
  return (
    <Dialog bare title={title} onClose={onClose}>
      <Command loop label={title} shouldFilter={!searched} className="flex min-h-0 flex-col">
        <div className="flex items-center gap-2.5 border-b pr-12 pl-4">
          <Search className="text-muted" />
          <Command.Input
            placeholder={placeholder}
            onValueChange={onType}
            className="h-11 min-w-0 flex-1 outline-none"
          />
        </div>
        <Command.Empty className="p-6 text-center text-muted">
          {rest.empty ?? "Nothing matches."}
        </Command.Empty>
        <Scroll className="max-h-104 flex-auto! scroll-py-2">
          <Command.List className="px-1.5 *:py-1.5">{rest.children}</Command.List>
        </Scroll>
      </Command>
      {rest.footer && <div className="border-t px-4 py-2.5 text-xs text-muted">{rest.footer}</div>}
    </Dialog>
  );
}

export function Choices({ heading, children }: { heading: ReactNode; children: ReactNode }) {
  return (
    <Command.Group heading={<div className="eyebrow px-2 pt-2 pb-1">{heading}</div>}>
      {children}
    </Command.Group>
  );
}

type ChoiceProps = ComponentProps<typeof Command.Item> & { icon: LucideIcon };

export function Choice({ icon: Icon, children, ...rest }: ChoiceProps) {
  return (
    <Command.Item className="row cursor-pointer" {...rest}>
      <Icon className="text-muted" />
      {children}
    </Command.Item>
  );
}
