import type { KeyboardEvent, ReactNode } from "react";

type Props = { title: string; heading?: ReactNode; tools?: ReactNode; children: ReactNode };

/** A titled region that fills its place. `heading` is shown in place of the title. */
export function Pane({ title, heading, tools, children }: Props) {
  return (
    <section aria-label={title} className="flex h-full min-w-0 flex-col bg-surface">
      <div className="flex h-10 shrink-0 items-center gap-0.5 border-b pr-1.5 pl-3">
        <div className="flex min-w-0 flex-1 items-center gap-2">
          {heading ?? <h2 className="eyebrow truncate">{title}</h2>}
        </div>
        {tools}
      </div>
      {children}
    </section>
  );
}

/** An area that scrolls, by keyboard too. The arrow keys walk the rows in it. */
export function Scroll({ className = "", children }: { className?: string; children: ReactNode }) {
  return (
    // biome-ignore lint/a11y: it takes focus so that the keyboard can scroll it
    <div tabIndex={0} onKeyDown={walk} className={`min-h-0 flex-1 overflow-y-auto ${className}`}>
      {children}
    </div>
  );
}

export function walk(event: KeyboardEvent<HTMLElement>) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const rows = [...event.currentTarget.querySelectorAll<HTMLElement>("a.row, button.row")];
  const at = rows.indexOf(event.target as HTMLElement);
  const next = step && (at >= 0 || event.target === event.currentTarget) && rows[at + step];
  if (!next) return;
  event.preventDefault();
  next.focus();
}

export function Section({ title, children }: { title: string; children: ReactNode }) {
  return (
    <div className="min-w-0 space-y-1.5">
      <h3 className="eyebrow">{title}</h3>
      {children}
    </div>
  );
}

/** Names and their values. One with no value is left out. */
export function Facts({ of }: { of: Record<string, ReactNode> }) {
  return (
    <dl className="grid grid-cols-[auto_1fr] items-baseline gap-x-4 gap-y-1.5">
      {Object.entries(of).map(
        ([name, value]) =>
          value && (
            <div key={name} className="contents">
              <dt className="text-muted">{name}</dt>
              <dd className="min-w-0 wrap-anywhere">{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
