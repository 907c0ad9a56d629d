// The first use of `Intl` takes a browser tens of milliseconds, so the commonest cases do without.
let compact: Intl.NumberFormat | undefined;

export function amount(value: number) {
  compact ??= new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
  return compact.format(value);
}

/** A whole number with its thousands apart. */
export const grouped = (count: number) => String(count).replace(/\B(?=(\d{3})+$)/g, ",");
export const shortId = (id: string) => id.slice(0, 8);
export const plural = (count: number, noun: string) =>
  `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

/** The time of day, with its date unless that is today. */
export function clock(time: string, now = new Date()) {
  const then = new Date(time);
  const timeOfDay = [then.getHours(), then.getMinutes(), then.getSeconds()]
    .map((part) => String(part).padStart(2, "0"))
    .join(":");
  if (then.toDateString() === now.toDateString()) return timeOfDay;
  const [, month, day, year] = then.toDateString().split(" ");
  const date = `${month} ${Number(day)}${Number(year) === now.getFullYear() ? "" : ` ${year}`}`;
  return `${date}, ${timeOfDay}`;
}

/** Null is the cost of a model with no known price. */
export function dollars(cost: number | null | undefined) {
  if (cost == null) return "no price";
  return `$${cost.toFixed(cost > 0 && cost < 0.1 ? 4 : 2)}`;
}

export function duration(ms: number) {
  if (ms < 1000) return `${Math.round(Math.max(ms, 0))} ms`;
  return ms < 60_000 ? `${(ms / 1000).toFixed(1)} s` : countdown(ms);
}

export function countdown(ms: number) {
  const seconds = Math.max(0, Math.round(ms / 1000));
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (hours >= 24) return `${Math.floor(hours / 24)}d ${hours % 24}h`;
  if (hours) return `${hours}h ${minutes % 60}m`;
  return minutes ? `${minutes}m ${seconds % 60}s` : `${seconds}s`;
}

export function ago(time: string, now: number) {
  const ms = now - Date.parse(time);
  return ms < 60_000 ? "just now" : `${countdown(ms).split(" ")[0]} ago`;
}

/** Text as it is, and any other value as indented JSON. */
export const pretty = (value: unknown) =>
  typeof value === "string" ? value : JSON.stringify(value, null, 2);

/** The values of a call's arguments on one line. */
export function gist(value: unknown): string {
  const values = value && typeof value === "object" ? Object.values(value) : [value];
  return values
    .map((each) => (typeof each === "string" ? each : JSON.stringify(each)).slice(0, 160))
    .join(", ");
}

export const bytes = (size: number) =>
  size < 1e9 ? `${Math.round(size / 1e6)} MB` : `${(size / 1e9).toFixed(1)} GB`;
