
// A page is dark in a dark theme, unless it has set colours that only work on white.
const READABLE = 4.5;
const VISIBLE = 1.6;
const CHECK_MS = 200;
const MOST_CHECKED = 3000;
const darkSystem = matchMedia("(prefers-color-scheme: dark)");
const schemeSheet = new CSSStyleSheet();
const pixel = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
const colours = new Map();
/** Those that are as faint on white, and so are meant to be. */
const faint = new WeakSet();
let isCheckDue = false;
let theme = "system";
let needsLight = false;

const isDark = () => !needsLight && (theme === "system" ? darkSystem.matches : theme === "dark");

function applyScheme(more = "") {
  const scheme = isDark() ? "dark" : "light";
  schemeSheet.replaceSync(`@layer base { :root { color-scheme: ${scheme} } } ${more}`);
}

/** Not every browser passes the theme that the person has chosen on to a frame. */
function takeTheme(chosen = theme) {
  theme = chosen;
  applyScheme();
  checkSoon(0);
}

/** As [red, green, blue, alpha], from any notation. */
function rgba(colour) {
  if (!colours.has(colour)) {
    pixel.clearRect(0, 0, 1, 1);
    pixel.fillStyle = "transparent";
    pixel.fillStyle = colour;
    pixel.fillRect(0, 0, 1, 1);
    colours.set(colour, [...pixel.getImageData(0, 0, 1, 1).data].map((part) => part / 255));
  }
  return colours.get(colour);
}

const over = (top, under) => under.map((part, n) => top[n] * top[3] + part * (1 - top[3]));

function luminance(colour) {
  const [r, g, b] = colour.map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
  return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
}

/** A function that gives each element's contrast, as a share of what it needs. */
function legibilityOn(page) {
  const backgrounds = new Map([[null, page]]);
  function behind(element) {
    if (!backgrounds.has(element)) {
      const { backgroundColor, backgroundImage } = getComputedStyle(element);
      const own = backgroundImage.match(/(rgba?|okl\w+|color)\([^()]*\)/)?.[0] ?? backgroundColor;
      backgrounds.set(element, over(rgba(own), behind(element.parentElement)));
    }
    return backgrounds.get(element);
  }
  function contrast(element, colour) {
    const [a, b] = [over(rgba(colour), behind(element)), behind(element)].map(luminance);
    return Math.max(a / b, b / a);
  }
  return (element) => {
    const { color, fill, stroke } = getComputedStyle(element);
    // What is drawn on these is unknown, and was most likely meant for white.
    if (element.matches("canvas, img")) return contrast(element, "black") / VISIBLE;
    if (element instanceof SVGGeometryElement) {
      const paints = element.matches("line") ? [stroke] : [fill, stroke];
      return Math.max(...paints.map((paint) => contrast(element, paint))) / VISIBLE;
    }
    return contrast(element, element instanceof SVGElement ? fill : color) / READABLE;
  };
}

const showsSomething = (element) =>
  (element instanceof SVGGeometryElement ||
    element.matches("canvas, img, input, textarea, select") ||
    [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim())) &&
  element.checkVisibility();

function checkScheme() {
  isCheckDue = false;
  if (!isDark() || !document.body) return;
  const onDark = legibilityOn([0.09, 0.1, 0.11]);
  const poor = [document.body, ...document.body.querySelectorAll("*")]
    .slice(0, MOST_CHECKED)
    .filter((each) => !faint.has(each) && showsSomething(each))
    .map((each) => [each, onDark(each)])
    .filter(([, legibility]) => legibility < 1);
  if (!poor.length) return;

  // During a transition, the colours that are read would still be the old ones.
  const atOnce = "* { transition: none !important }";
  needsLight = true;
  applyScheme(atOnce);
  const onWhite = legibilityOn([1, 1, 1]);
  needsLight = poor.some(([each, legibility]) => onWhite(each) > legibility * 1.2);
  applyScheme(atOnce);
  document.body.getBoundingClientRect();
  applyScheme();
  if (needsLight) tell({ type: "po:light" });
  for (const [each] of poor) faint.add(each);
}

function checkSoon(delay) {
  if (isCheckDue || !isDark()) return;
  isCheckDue = true;
  setTimeout(checkScheme, delay);
}

new MutationObserver(() => checkSoon(performance.now() < 3000 ? 20 : CHECK_MS)).observe(document, {
  subtree: true,
  childList: true,
  attributeFilter: ["class", "style", "hidden", "open"],
});
darkSystem.addEventListener("change", () => takeTheme());
document.adoptedStyleSheets.push(schemeSheet);
takeTheme();
for (const type of ["pointerover", "focusin"]) addEventListener(type, () => checkSoon(CHECK_MS));
