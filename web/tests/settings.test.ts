import { expect, test } from "vitest";
import { settingNamed } from "@/views/settings/keys";

test.each([
  ["allow_hosts", "allow_hosts"],
  ["max_tokens", "model_settings.max_tokens"],
  ["limits: queued", "limits.queued"],
  ["limits:", "limits"],
  ["limits: {deadline: 10m}", "limits.deadline"],
  ["stdlib: false", "stdlib"],
  ["webhooks.github.to", "webhooks.github.to"],
  ['providers: {own: {price: {"m": {input: 1, output: 5}}}}', "providers"],
  ["limits.py", undefined],
  ["read_file", undefined],
])("an error's `%s` leads to %s", (word, setting) => {
  expect(settingNamed(word)).toBe(setting);
});
