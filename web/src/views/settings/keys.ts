// The manifest's keys, so that an error can link to one without loading the form.
// tests/web/test_settings.py holds these lists to the server's.
const TOP = `default_po model model_settings fallback_models providers plugins workdir stdlib allow
  commands command_paths allow_hosts untrusted trusted_hosts pass_env secrets webhooks notify_url
  timezone channels public_url mcp_servers limits`;
const LIMITS = `model_calls cost_usd tool_calls stored_mb daily_cost_usd daily_model_calls deadline
  depth workers provider_calls queued context_tokens event_days keep_days schedules schedule_gap
  check_calls keep_results`;
const MODEL_SETTINGS = `effort max_tokens temperature top_p`;

const has = (keys: string, key: string) => keys.split(/\s+/).includes(key);

/** The dotted key that a word such as `cost_usd`, `limits.cost_usd` or `limits: queued` names. */
export function settingNamed(word: string): string | undefined {
  const [, key = "", value = ""] = /^([\w.-]+)(?::(?:\s+\{?(\w*).*)?)?$/s.exec(word) ?? [];
  if (value && settingNamed(value) === `${key}.${value}`) return `${key}.${value}`;
  if (has(LIMITS, key)) return `limits.${key}`;
  if (has(MODEL_SETTINGS, key)) return `model_settings.${key}`;
  const [top = "", inner] = key.split(".");
  if (!has(TOP, top)) return undefined;
  if (inner === undefined) return key;
  if (has("providers webhooks channels mcp_servers secrets command_paths", top)) return key;
  return settingNamed(inner) === key ? key : undefined;
}
