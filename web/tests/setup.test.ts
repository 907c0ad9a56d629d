import { expect, test } from "vitest";
import { inFormWords } from "@/setup/providers";

const own = { name: "compatible", key_variable: "MY_KEY", url_variable: "MY_URL" };
const hosted = { ...own, name: "anthropic" };
const OUTAGE = "No complete reply. Check the connection, or set MY_URL.";

test.each([
  [
    own,
    "It needs MY_URL. Set it, or run `prompt_objects setup`.",
    "It needs the Base URL. Enter it.",
  ],
  [own, "Refused. Check MY_KEY, or run `prompt_objects setup`.", "Refused. Check the API key."],
  [own, "MY_URL is not an address.", "The Base URL is not an address."],
  [own, OUTAGE, "No complete reply. Check the connection, or correct the Base URL."],
  [hosted, OUTAGE, "No complete reply. Check the connection."],
])("an error names only fields that the form has: %#", (offer, said, shown) => {
  expect(inFormWords(said, offer)).toBe(shown);
});
