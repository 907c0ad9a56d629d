type Props = { label: string; value: number; max: number; className?: string; budget?: boolean };

/** A budget of 0 is untouched until something is spent, and then it is used up. */
export const shareOf = (value: number, max: number) => (value > 0 ? Math.min(value / max, 1) : 0);

/** A bar. That of a `budget` changes colour as it runs out. */
export function Meter({ label, value, max, className = "", budget }: Props) {
  const share = budget || max > 0 ? shareOf(value, max) : 0;
  const colour = !budget || share < 0.8 ? "bg-accent" : share < 1 ? "bg-warn" : "bg-bad";
  return (
    <span
      role="progressbar"
      aria-label={label}
      aria-valuenow={Math.round(share * 100)}
      className={`block h-1.5 overflow-hidden rounded-full bg-line ${className}`}
    >
      <span
        className={`block h-full rounded-full ${colour}`}
        style={{ width: `${share * 100}%` }}
      />
    </span>
  );
}
