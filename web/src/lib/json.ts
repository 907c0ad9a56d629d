// TypeScript does not declare these yet. An older browser has neither, and rounds.
type Read = { source?: string };
const { rawJSON } = JSON as { rawJSON?: (text: string) => unknown };

/**
 * JSON that is only to be shown. A number too large for JavaScript, such as an id, becomes a value
 * that `JSON.stringify` writes as it was read.
 */
export function parseExactly(text: string) {
  return JSON.parse(text, (_key, value, { source = "" }: Read = {}) =>
    rawJSON && typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER
      ? rawJSON(source)
      : value,
  );
}
