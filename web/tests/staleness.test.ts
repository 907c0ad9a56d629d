import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { cache } from "@/api/client";
import { refresh } from "@/api/staleness";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.restoreAllMocks());

test("a burst of changes costs one fetch for each key", () => {
  const invalidate = vi.spyOn(cache, "invalidateQueries");
  for (let count = 0; count < 50; count++) refresh("threads", count % 2 ? "clerk" : "judge");
  vi.runAllTimers();
  expect(invalidate.mock.calls).toEqual([
    [{ queryKey: ["threads", "judge"] }],
    [{ queryKey: ["threads", "clerk"] }],
  ]);
});

test("a fetch under way is left to finish, and then repeated", () => {
  const invalidate = vi.spyOn(cache, "invalidateQueries");
  const fetching = vi.spyOn(cache, "isFetching").mockReturnValue(1);
  refresh("runs");
  vi.advanceTimersByTime(10_000);
  expect(invalidate).not.toHaveBeenCalled();
  fetching.mockReturnValue(0);
  vi.runAllTimers();
  expect(invalidate).toHaveBeenCalledOnce();
});
