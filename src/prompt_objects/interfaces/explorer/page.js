// Shows the view that holds the address's target. Without scripts, all the views are on the page.
const all = (selector) => [...document.querySelectorAll(selector)];
const unfold = document.getElementById("unfold");

function reveal(target) {
  const view = target?.closest("section") ?? document.getElementById("conversation");
  for (const section of all("section")) section.hidden = section !== view;
  view.classList.add("shown");
  for (const tab of all(".tabs a")) tab.setAttribute("aria-current", tab.hash === `#${view.id}`);
  for (let fold = target; (fold = fold?.closest("details")); fold = fold.parentElement) fold.open = true;
  unfold.hidden = view.id !== "conversation";
}

function show() {
  const target = document.getElementById(location.hash.slice(1));
  reveal(target);
  target?.scrollIntoView();
}

unfold.onclick = () => {
  const open = unfold.textContent === "Unfold all";
  for (const fold of all("details")) fold.open = open;
  unfold.textContent = open ? "Fold all" : "Unfold all";
};

const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
for (const time of all("time")) {
  time.title = time.dateTime;
  const at = new Date(time.dateTime);
  const isToday = at.toDateString() === new Date().toDateString();
  time.textContent = (isToday && !("date" in time.dataset) ? clock : calendar).format(at);
}

addEventListener("hashchange", show);
// A search changes the view and not the address, so a link may lead to where the address is already.
addEventListener("click", ({ target }) => target.closest("a")?.href === location.href && show());
show();
