import { QueryClient, useMutation } from "@tanstack/react-query";
import createClient from "openapi-fetch";
import { notify } from "@/state/notices";
import type { components, paths } from "./schema";

export type Api = components["schemas"];

/** Relative to the page, so that the server may be mounted under a prefix. */
export const address = (path: string) => new URL(path, document.baseURI).href;

export const api = createClient<paths>({ baseUrl: address(".") });

/** The data of a reply, or an error in the server's own words. */
export async function data<T>(request: Promise<{ data?: T; error?: unknown; response: Response }>) {
  const reply = await request.catch(() => {
    throw new Error("The server does not answer. Start it, then try again.");
  });
  const { ok, status } = reply.response;
  if (ok) return reply.data as T;
  const cause = (reply.error as Partial<Api["Failure"]> | undefined)?.error;
  throw new Error(cause ?? `The server answered with status ${status}.`);
}

// The socket says when something is stale. The server may be local, so being offline is no bar.
export const cache = new QueryClient({
  defaultOptions: {
    queries: { retry: false, refetchOnWindowFocus: false, networkMode: "always" },
    mutations: { networkMode: "always" },
  },
});

/** A change whose failure shows as a notice. Forms show theirs in place, with `useMutation`. */
export function useChange<Input = void, Output = unknown>(
  mutationFn: (input: Input) => Promise<Output>,
  onSuccess?: (output: Output) => void,
) {
  return useMutation({ mutationFn, onSuccess, onError: (error) => notify(error.message, true) });
}
