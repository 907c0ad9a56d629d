import { Tabs as Radix } from "radix-ui";
import { type ReactNode, useState } from "react";

type Props = {
  /** Each tab's content, by its title. */
  tabs: Record<string, ReactNode>;
  /** With `onChange`, for a choice that is kept elsewhere. */
  value?: string;
  onChange?: (value: string) => void;
  /** For tabs inside a tab. */
  inner?: boolean;
};

const UNDERLINED = "border-b-2 border-transparent px-2 pt-2 pb-1.5 aria-selected:border-accent";
const PILL = "rounded-md px-2.5 py-1 aria-selected:bg-raised";

const slug = (title: string) => title.toLowerCase().replaceAll(" ", "-");

export function Tabs({ tabs, value, onChange, inner }: Props) {
  const [own, setOwn] = useState<string>();
  const slugs = Object.keys(tabs).map(slug);
  return (
    <Radix.Root
      value={slugs.find((each) => each === (onChange ? value : own)) ?? slugs[0]}
      onValueChange={onChange ?? setOwn}
      className="flex min-h-0 flex-1 flex-col"
    >
      <Radix.List
        className={`flex shrink-0 overflow-x-auto ${inner ? "gap-1 px-3 pt-2" : "border-b px-1"}`}
      >
        {Object.keys(tabs).map((title) => (
          <Radix.Trigger
            key={title}
            value={slug(title)}
            className={`font-medium whitespace-nowrap text-muted hover:text-ink aria-selected:text-ink ${inner ? PILL : UNDERLINED}`}
          >
            {title}
          </Radix.Trigger>
        ))}
      </Radix.List>
      {Object.entries(tabs).map(([title, content]) => (
        <Radix.Content key={title} value={slug(title)} className="flex min-h-0 flex-1 flex-col">
          {content}
        </Radix.Content>
      ))}
    </Radix.Root>
  );
}
