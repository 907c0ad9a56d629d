import type { ReactNode } from "react";

const TONES = {
  plain: "bg-raised text-muted",
  accent: "bg-accent-soft text-accent",
  warn: "bg-warn-soft text-warn",
  bad: "bg-bad-soft text-bad",
};

export type Tone = keyof typeof TONES;

export function Badge({ tone = "plain", children }: { tone?: Tone; children: ReactNode }) {
  return (
    <span
      className={`inline-flex h-5 shrink-0 items-center gap-1 rounded-full px-2 text-xs font-medium whitespace-nowrap *:size-3 ${TONES[tone]}`}
    >
      {children}
    </span>
  );
}

const COMMAND = /Mac|iPhone|iPad/.test(navigator.userAgent) ? "⌘" : "Ctrl ";

export function Keys({ keys }: { keys: string }) {
  return (
    <kbd className="shrink-0 rounded border px-1.5 font-sans text-xs text-muted">
      {keys.replace(/(mod\+)?(.)$/, (_, mod, key) => (mod ? COMMAND : "") + key.toUpperCase())}
    </kbd>
  );
}
