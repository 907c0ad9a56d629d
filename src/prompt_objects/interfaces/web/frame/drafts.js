
// What a person has entered in the page's fields. The host keeps it, and gives it back at the next
// load. Text is kept as a string, and a choice (a box, a list or a slider) as an array.
const FIELDS = "input, textarea, select, [contenteditable]:not([contenteditable=false])";
const NOT_KEPT = ["password", "hidden", "file", "button", "submit", "reset", "image"];
const SECRET = /passw|passphrase|passcode|secret|api.?key|token\b|\bpin\b|\bcc-|one-time-code/i;

let draft = {};
const unrestored = new Map();
/** The fields that hold part of the draft, with their keys. */
const edited = new Map();
/** A password stays one while the page shows it as text. */
const passwords = new WeakSet();
let isOnlyRestored = false;
let restoring;

const isBox = (field) => field.type === "checkbox" || field.type === "radio";

function valueOf(field) {
  if (isBox(field)) return [field.checked];
  if (field.selectedOptions) return [...field.selectedOptions].map((option) => option.value);
  if (field.type === "range" || field.type === "color") return [field.value];
  return field.value ?? field.innerText;
}

function namesOf(field) {
  const given = ["name", "id", "aria-label", "placeholder"].map((name) => field.getAttribute(name));
  // Only the label's own words: it may also hold the field, or a count of characters.
  const words = [...(field.labels?.[0]?.childNodes ?? [])].map((node) => node.nodeValue ?? "");
  return [...given, words.join("").replace(/\d/g, "").trim()].filter(Boolean);
}

/** Each field that may be kept, with a key that finds it again in a new document. */
function keptFields() {
  const found = new Map();
  const counts = new Map();
  for (const field of document.querySelectorAll(FIELDS)) {
    const names = namesOf(field);
    const isSecret = SECRET.test([...names, field.autocomplete, field.labels?.[0]?.textContent]);
    if (NOT_KEPT.includes(field.type) || passwords.has(field)) continue;
    if (isSecret && typeof valueOf(field) === "string") continue;
    const kind = `${field.type ?? "text"} ${names[0]?.slice(0, 100) ?? ""}`;
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    found.set(field, `${kind} ${counts.get(kind)}`);
  }
  return found;
}

function changeDraft(key, value) {
  if (JSON.stringify(draft[key]) === JSON.stringify(value)) return;
  if (value === undefined) delete draft[key];
  else draft[key] = value;
  tell({ type: "po:draft", key, value });
}

/** The page may have changed a field too, as when it clears a form. */
function readFields() {
  for (const [field, key] of edited) {
    if (!field.isConnected) edited.delete(field);
    else changeDraft(key, (!passwords.has(field) && valueOf(field)) || undefined);
  }
}

addEventListener(
  "input",
  ({ target }) => {
    const key = edited.get(target) ?? keptFields().get(target);
    if (!key || isOnlyRestored) return;
    unrestored.delete(key);
    edited.set(target, key);
    readFields();
  },
  true,
);
for (const type of ["input", "click", "keyup", "submit"])
  addEventListener(type, () => setTimeout(readFields), true);

/** What a message or a value takes with it. Text that is no part of it is still a draft. */
function partOfDraftIn(sent) {
  const isIn = (text) => sent.includes(text) || sent.includes(JSON.stringify(text).slice(1, -1));
  const taken = ([, value]) => typeof value !== "string" || isIn(value.trim());
  return Object.fromEntries(Object.entries(draft).filter(taken));
}

/** The host has dropped these already. */
function forget(delivered) {
  for (const [key, value] of Object.entries(delivered)) {
    if (draft[key] !== value) continue;
    delete draft[key];
    unrestored.delete(key);
    for (const [field, its] of edited) if (its === key) edited.delete(field);
  }
  setTimeout(readFields);
}

/** Most pages clear their form as they send, before they know that it failed. */
function giveBack(undelivered) {
  readFields();
  for (const [key, value] of Object.entries(undelivered)) {
    if (key in draft) continue;
    changeDraft(key, value);
    unrestored.set(key, value);
  }
  restore();
}

function putBack(field, value) {
  if (JSON.stringify(valueOf(field)) === JSON.stringify(value)) return;
  isOnlyRestored = true;
  if (isBox(field)) return void ((value[0] || field.type === "checkbox") && field.click());
  if (field.selectedOptions) {
    for (const option of field.options) option.selected = value.includes(option.value);
  } else if (field.isContentEditable) field.innerText = value;
  // React notices a new value only if it is set past its own property.
  else Reflect.set(Object.getPrototypeOf(field), "value", String(value), field);
  for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
}

/** Fields may come long after the load: React draws late, and a form may have steps. */
function restore() {
  restoring = undefined;
  if (!unrestored.size) return;
  for (const [field, key] of keptFields()) {
    if (!unrestored.has(key)) continue;
    const value = unrestored.get(key);
    unrestored.delete(key);
    putBack(field, value);
    edited.set(field, key);
  }
}

function takeDraft(kept) {
  for (const [key, value] of Object.entries(kept)) if (!(key in draft)) unrestored.set(key, value);
  draft = { ...kept, ...draft };
  restore();
}

new MutationObserver((changes) => {
  for (const { target, oldValue } of changes)
    if (oldValue === "password" || target.type === "password") passwords.add(target);
  // After the page's own effects, which may fill in first values.
  if (unrestored.size) restoring ??= setTimeout(restore);
}).observe(document, {
  subtree: true,
  childList: true,
  attributeFilter: ["type"],
  attributeOldValue: true,
});
