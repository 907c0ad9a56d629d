import type { LucideIcon } from "lucide-react";
import { type ButtonHTMLAttributes, forwardRef } from "react";

const LOOKS = {
  primary: "bg-accent text-on-accent enabled:hover:opacity-90",
  plain: "border bg-surface enabled:hover:bg-raised",
  quiet: "text-muted enabled:hover:bg-raised enabled:hover:text-ink aria-pressed:text-accent",
  danger: "border border-bad/40 text-bad enabled:hover:bg-bad-soft",
};

type Props = ButtonHTMLAttributes<HTMLButtonElement> & {
  look?: keyof typeof LOOKS;
  icon?: LucideIcon;
  /** The name and tooltip of a button that shows only its icon. */
  label?: string;
};

export const Button = forwardRef<HTMLButtonElement, Props>(function Button(
  { label, look = label ? "quiet" : "plain", icon: Icon, className = "", children, ...rest },
  ref,
) {
  const size = children ? "min-h-7 px-2.5" : "size-7";
  return (
    <button
      ref={ref}
      type="button"
      aria-label={label}
      title={label}
      className={`inline-flex shrink-0 items-center justify-center gap-1.5 rounded-md font-medium transition-colors disabled:opacity-45 ${size} ${LOOKS[look]} ${className}`}
      {...rest}
    >
      {Icon && <Icon />}
      {children}
    </button>
  );
});
