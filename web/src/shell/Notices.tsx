import { Check, TriangleAlert, X } from "lucide-react";
import { Button } from "@/kit/Button";
import { Worded } from "@/kit/Worded";
import { dismiss, useNotices } from "@/state/notices";

export function Notices() {
  const { notices } = useNotices();
  return (
    <div
      role="status"
      aria-live="polite"
      className="fixed inset-x-3 bottom-12 z-60 mx-auto w-fit max-w-lg space-y-2"
    >
      {notices.map((notice) => (
        <div key={notice.text} className="floating flex items-center gap-2 py-1.5 pr-1.5 pl-3">
          {notice.failed ? (
            <TriangleAlert className="text-bad" />
          ) : (
            <Check className="text-accent" />
          )}
          <p className="flex-1 wrap-anywhere">
            <Worded text={notice.text} />
          </p>
          <Button icon={X} label="Dismiss" onClick={() => dismiss(notice)} />
        </div>
      ))}
    </div>
  );
}
