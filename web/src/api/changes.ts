// A person's action happens once, however often it is clicked.
import { hashKey, useMutation } from "@tanstack/react-query";
import { useCallback, useEffect, useRef } from "react";
import { useLive } from "@/state/live";
import { notify } from "@/state/notices";
import { UNREACHABLE } from "./client";

type Outcomes<Input, Output> = {
  onSuccess?: (output: Output, input: Input) => void;
  onError?: (error: Error, input: Input) => void;
};

/**
 * A change whose failure its form shows. While one is under way, the same is not sent again.
 * Inputs are compared as JSON, so a click's event must not be passed as one.
 */
export function useSubmit<Input = void, Output = unknown>(
  mutationFn: (input: Input) => Promise<Output>,
  outcomes: Outcomes<Input, Output> = {},
) {
  // A ref, because a second click can come before the button is drawn as disabled.
  const pending = useRef(new Set<string>());
  const mutation = useMutation({
    mutationFn,
    ...outcomes,
    onSettled: (_output, _error, input) => pending.current.delete(hashKey([input])),
  });
  const { mutate: start, reset, error } = mutation;
  const isUnanswered = error?.message === UNREACHABLE;
  useEffect(
    () => useLive.subscribe((now, before) => isUnanswered && now.epoch > before.epoch && reset()),
    [isUnanswered, reset],
  );
  const mutate = useCallback(
    (input: Input) => {
      const key = hashKey([input]);
      if (pending.current.has(key)) return;
      pending.current.add(key);
      start(input);
    },
    [start],
  );
  return { ...mutation, mutate };
}

/** The same, for a change with no form: its failure shows as a notice. */
export function useChange<Input = void, Output = unknown>(
  mutationFn: (input: Input) => Promise<Output>,
  onSuccess?: (output: Output, input: Input) => void,
) {
  return useSubmit(mutationFn, { onSuccess, onError: (error) => notify(error.message, true) });
}

/** Sent with a message, so that sending it again after a lost reply gives the same run. */
export const requestId = () => `web-${crypto.getRandomValues(new Uint32Array(3)).join("-")}`;
