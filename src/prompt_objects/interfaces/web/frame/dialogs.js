
// alert(), confirm() and prompt(), drawn in the page, because the sandbox allows no real ones.
// A script cannot wait for these. So a question ends its handler, and the answer runs it again.
const GESTURE_LASTS_MS = 5000;
const dialogHost = document.createElement("po-dialogs");
const dialogs = dialogHost.attachShadow({ mode: "open" });
let isReplaying = false;

dialogs.innerHTML = `<style>
  dialog, aside { box-sizing: border-box; width: min(24rem, 100vw - 2rem); padding: 1rem;
    font: 14px/1.45 system-ui, sans-serif; color: CanvasText; background: Canvas;
    border: 1px solid #8886; border-radius: 10px; box-shadow: 0 8px 32px #0004 }
  aside { position: fixed; z-index: 2147483647; inset: 1rem 0 auto; margin: auto }
  ::backdrop { background: #0006 }
  p { margin: 0 0 .75rem; max-height: 50vh; overflow: auto; white-space: pre-wrap; overflow-wrap: anywhere }
  input { box-sizing: border-box; width: 100%; margin-bottom: .75rem; padding: .35rem; font: inherit }
  div { display: flex; justify-content: end; gap: .5rem }
  button { padding: .3rem .9rem; font: inherit }
</style>
<aside role="status" hidden><p></p><div><button>OK</button></div></aside>
<dialog aria-labelledby="question"><p id="question"></p><input aria-labelledby="question">
<div><button>Cancel</button><button>OK</button></div></dialog>`;
const [note, question, answerBox] = dialogs.querySelectorAll("aside, dialog, input");
const [dismiss, cancel, agree] = dialogs.querySelectorAll("button");
for (const type of ["pointerdown", "mousedown", "click", "keydown", "keyup", "input"])
  dialogs.addEventListener(type, (event) => event.stopPropagation());
dismiss.onclick = () => (note.hidden = true);
answerBox.onkeydown = (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  agree.click();
};

function showText(part, text) {
  if (!dialogHost.isConnected) document.documentElement.append(dialogHost);
  part.firstChild.textContent = text;
}

window.alert = (text = "") => {
  showText(note, text);
  note.hidden = false;
};

function askPerson(text, refusal, suggestion) {
  const asking = gesture;
  if (asking && asking.answered < asking.answers.length) return asking.answers[asking.answered++];
  // A question at load or from a timer has no handler to run again.
  if (!asking || performance.now() - asking.at > GESTURE_LASTS_MS || isOnlyRestored) {
    alert(text);
    return refusal;
  }
  const { event } = asking;
  // What the event does by default, such as to tick a box, happens on the second run.
  event.preventDefault();
  if (press) press.hasActed = true;

  const answer = (value) => () => {
    question.close();
    asking.answers.push(value());
    const askedBefore = Math.max(asking.asked, asking.askedBefore);
    gesture = { ...asking, at: performance.now(), answered: 0, asked: 0, askedBefore };
    isReplaying = true;
    event.target.dispatchEvent(new event.constructor(event.type, event));
    isReplaying = false;
  };
  agree.onclick = answer(() => suggestion === undefined || answerBox.value);
  cancel.onclick = question.oncancel = answer(() => refusal);
  answerBox.hidden = suggestion === undefined;
  answerBox.value = suggestion ?? "";
  showText(question, text);
  if (!question.open) question.showModal();
  throw new Asking("Waiting for an answer.");
}

window.confirm = (text = "") => askPerson(text, false);
window.prompt = (text = "", suggestion = "") => askPerson(text, null, String(suggestion));
