import { useEffect, useLayoutEffect, useState, useSyncExternalStore } from "react";

/** The time, which moves on every `interval` milliseconds, or stands still with null. */
export function useNow(interval: number | null) {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    if (!interval) return;
    const timer = setInterval(() => setNow(Date.now()), interval);
    return () => clearInterval(timer);
  }, [interval]);
  return now;
}

export function useDebounced<T>(value: T, delay = 250) {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(setSettled, delay, value);
    return () => clearTimeout(timer);
  }, [value, delay]);
  return settled;
}

const SEEN_AFTER_MS = 700;

/** Whether this has been shown for so long that a click can be meant for it, not what it replaced. */
export function useSeen(what: string) {
  const [seen, setSeen] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(setSeen, SEEN_AFTER_MS, what);
    return () => clearTimeout(timer);
  }, [what]);
  return seen === what;
}

const phone = matchMedia("(width < 48rem)");

function watchWidth(changed: () => void) {
  phone.addEventListener("change", changed);
  return () => phone.removeEventListener("change", changed);
}

export const isPhone = () => phone.matches;
export const usePhone = () => useSyncExternalStore(watchWidth, isPhone);

/** Give the ref to an element, to learn whether it is on the screen. */
export function useOnScreen() {
  const [element, ref] = useState<Element | null>(null);
  const [onScreen, setOnScreen] = useState(false);
  useLayoutEffect(() => {
    if (!element) return;
    // The observer's first word comes only after the next frame.
    const { top, bottom, left, right } = element.getBoundingClientRect();
    setOnScreen(bottom > 0 && top < innerHeight && right > 0 && left < innerWidth);
    const observer = new IntersectionObserver((seen) => setOnScreen(!!seen.at(-1)?.isIntersecting));
    observer.observe(element);
    return () => observer.disconnect();
  }, [element]);
  return [ref, onScreen] as const;
}
