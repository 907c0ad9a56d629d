import { create } from "zustand";

export type Notice = { text: string; failed: boolean };

export const useNotices = create<{ notices: Notice[] }>(() => ({ notices: [] }));

export function dismiss(notice: Notice) {
  useNotices.setState(({ notices }) => ({ notices: notices.filter((each) => each !== notice) }));
}

export function withdraw(text: string) {
  useNotices.setState(({ notices }) => ({ notices: notices.filter((each) => each.text !== text) }));
}

export function notify(text: string, failed = false) {
  const notice = { text, failed };
  useNotices.setState(({ notices }) => ({
    notices: [...notices.filter((each) => each.text !== text), notice].slice(-3),
  }));
  setTimeout(dismiss, failed ? 12_000 : 3000, notice);
}
