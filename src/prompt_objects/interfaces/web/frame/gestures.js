
// What the person did last. A click that has acted counts once, however fast it is repeated.
const DOUBLE_CLICK_MS = 500;
const DOUBLE_CLICK_PIXELS = 12;
let press;
let isSecondClick = false;

/** The last event that a handler may be answering, and what has been asked of the host since. */
let gesture;

function swallow(event) {
  if (!isSecondClick || !event.isTrusted) return;
  event.stopImmediatePropagation();
  event.preventDefault();
}

function noteUse(event) {
  if (!event.isTrusted) return;
  isOnlyRestored = false;
  if (!gesture) tell({ type: "po:used" });
}

// The whole click is held back, so the page's state stays in step with what it has sent. The time
// runs from the click that counted, so steady clicking goes on. Keys are never held back.
addEventListener(
  "pointerdown",
  ({ screenX: x, screenY: y, timeStamp: at }) => {
    isSecondClick =
      !!press?.hasActed &&
      at - press.at < DOUBLE_CLICK_MS &&
      Math.hypot(x - press.x, y - press.y) < DOUBLE_CLICK_PIXELS;
    if (!isSecondClick) press = { x, y, at };
  },
  true,
);
addEventListener("keydown", () => ([press, isSecondClick] = [undefined, false]), true);
for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup"])
  addEventListener(type, swallow, true);
// A click with no count comes from a key, a label or a screen reader.
addEventListener("click", (event) => event.detail && swallow(event), true);

for (const type of ["pointerdown", "keydown", "input", "click", "dblclick", "change", "submit"]) {
  addEventListener(
    type,
    (event) => {
      noteUse(event);
      if (event.isTrusted && event.target !== dialogHost && !isReplaying)
        gesture = { event, at: event.timeStamp, answers: [], answered: 0, asked: 0, askedBefore: 0 };
    },
    true,
  );
}

/** Whether a handler that runs again after a dialog made this request on its first run. */
function wasAskedBefore({ type }) {
  if (press && type === "po:send") press.hasActed = true;
  if (!gesture) return false;
  gesture.asked += 1;
  return gesture.asked <= gesture.askedBefore;
}
