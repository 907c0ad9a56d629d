// TypeScript does not declare these yet. An older browser has neither, and rounds.
type Read = { source?: string };
const { rawJSON } = JSON as { rawJSON?: (text: string) => unknown };

/**
 * JSON that is only to be shown. An integer too long for JavaScript, such as an id, becomes a value
 * that `JSON.stringify` writes as it was read.
 */
export function parseExactly(text: string) {
  return JSON.parse(text, (_key, value, { source = "" }: Read = {}) =>
    rawJSON && /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? rawJSON(source) : value,
  );
}
