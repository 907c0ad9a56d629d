import type { Api } from "@/api/client";

type Look = {
  title: string;
  hint: string;
  /** Only a provider with an example has a field for its address. */
  exampleUrl?: string;
  keyIsOptional?: boolean;
};

/** Others are named in one manifest, and what is set up here holds for every environment. */
export const PROVIDERS: Record<string, Look> = {
  anthropic: { title: "Anthropic", hint: "API key" },
  openai: { title: "OpenAI", hint: "API key" },
  gemini: { title: "Gemini", hint: "API key" },
  openrouter: { title: "OpenRouter", hint: "API key" },
  compatible: {
    title: "Other server",
    hint: "vLLM, LM Studio",
    exampleUrl: "http://127.0.0.1:8000/v1",
    keyIsOptional: true,
  },
  ollama: { title: "Ollama", hint: "No key", exampleUrl: "http://127.0.0.1:11434" },
  local: { title: "Local model", hint: "No key or server" },
  azure: {
    title: "Azure",
    hint: "Endpoint and key",
    exampleUrl: "https://RESOURCE.openai.azure.com",
  },
  bedrock: { title: "Bedrock", hint: "Key or AWS login", keyIsOptional: true },
  deepseek: { title: "DeepSeek", hint: "API key" },
  groq: { title: "Groq", hint: "API key" },
  mistral: { title: "Mistral", hint: "API key" },
  vertex: { title: "Vertex AI", hint: "Key or gcloud", keyIsOptional: true },
};

/** The key of the draft that holds the provider on which the form opens. */
export const PROVIDER_DRAFT = "setup provider";

type Named = Pick<Api["ProviderOffer"], "name" | "key_variable" | "url_variable">;

/** The server names variables and a command. Here there are fields for them. */
export function inFormWords(text: string, { name, key_variable, url_variable }: Named) {
  let said = text
    .replace("Set it, or run `prompt_objects setup`", "Enter it")
    .replace(", or run `prompt_objects setup`", "")
    .replace("run `prompt_objects setup` to choose", "choose")
    .replace("run `prompt_objects setup` again with a key", "choose a provider with a key");
  if (key_variable) said = said.replaceAll(key_variable, "the API key");
  if (url_variable && PROVIDERS[name]?.exampleUrl)
    said = said.replaceAll(url_variable, "the Base URL").replace("or set the", "or correct the");
  else if (url_variable) said = said.replace(`, or set ${url_variable}`, "");
  return said.replace(/^the /, "The ");
}

export const isSameServer = (a: string, b: string) =>
  URL.canParse(a) && URL.canParse(b) && new URL(a).origin === new URL(b).origin;
