
// Finds a phrase in the conversation and the shared data, also where it is folded away.
const MOST_MARKED = 2000;
const search = document.querySelector("[role=search]");
const [field, count] = search.elements;
let pieces;
let whole = "";
let found = [];
let current = 0;

// As one text, because markdown can break a phrase into several nodes. A summary repeats its call.
function gather() {
  pieces = [];
  for (const section of all("#conversation, #data")) {
    const walker = document.createTreeWalker(section, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      const node = walker.currentNode;
      if (node.parentElement.closest(".brief")) continue;
      pieces.push({ node, start: whole.length });
      whole += node.data;
    }
  }
}

function place(offset, isEnd) {
  let [low, high] = [0, pieces.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (pieces[middle].start + isEnd <= offset) low = middle;
    else high = middle - 1;
  }
  return [pieces[low].node, offset - pieces[low].start];
}

function rangeOf({ index, 0: text }) {
  const range = new Range();
  range.setStart(...place(index, 0));
  range.setEnd(...place(index + text.length, 1));
  return range;
}

const mark = (name, matches) => CSS.highlights?.set(name, new Highlight(...matches.map(rangeOf)));

function goTo(number) {
  current = found.length ? (number + found.length) % found.length : 0;
  mark("current", found.slice(current, current + 1));
  count.value = found.length ? `${current + 1} of ${found.length}` : field.value.trim() && "No match";
  if (!found.length) return;
  const range = rangeOf(found[current]);
  reveal(range.startContainer.parentElement);
  // The element first, so that its part of the page is laid out. It may be many screens long.
  range.startContainer.parentElement.scrollIntoView();
  scrollBy(0, range.getBoundingClientRect().top - innerHeight / 2);
}

function find() {
  if (!pieces) gather();
  const words = field.value.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+");
  found = words ? [...whole.matchAll(new RegExp(words, "gi"))] : [];
  mark("found", found.slice(0, MOST_MARKED));
  goTo(0);
}

// Not at each key, or every beginning of the phrase would unfold something.
let pause;
field.oninput = () => {
  clearTimeout(pause);
  pause = setTimeout(() => move(0), 250);
};

function move(by) {
  if (!pause) return goTo(current + by);
  pause = clearTimeout(pause);
  find();
}

field.onkeydown = (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  move(event.shiftKey ? -1 : 1);
};
for (const button of search.querySelectorAll("button")) button.onclick = () => move(+button.value);
search.hidden = false;
