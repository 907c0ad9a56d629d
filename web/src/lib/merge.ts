/** Each item once, in order. */
export function mergeById<T extends { id: number }>(held: T[], more: T[]) {
  const byId = new Map([...more, ...held].map((item) => [item.id, item]));
  return [...byId.values()].sort((a, b) => a.id - b.id);
}
