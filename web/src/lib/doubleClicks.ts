const CONTROLS = "button, a[href], [role=option], [role=menuitem]";

/**
 * The second click of a double click presses nothing: not the same button again, and not what the
 * first click has put in its place. A control marked `data-repeats` is meant to be clicked quickly.
 */
export function ignoreSecondClick(event: MouseEvent) {
  const control = event.detail > 1 && (event.target as Element).closest(CONTROLS);
  if (!control || control.closest("[data-repeats]")) return;
  event.preventDefault();
  event.stopPropagation();
}

/** Likewise a key that is held down presses a button once. */
export function ignoreHeldKey(event: KeyboardEvent) {
  const presses = event.repeat && (event.key === "Enter" || event.key === " ");
  if (presses && (event.target as Element).closest(CONTROLS)) event.preventDefault();
}
