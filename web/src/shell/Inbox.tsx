import { Bell, Inbox as InboxIcon } from "lucide-react";
import { useState } from "react";
import { Button } from "@/kit/Button";
import { Dialog } from "@/kit/Dialog";
import { Empty } from "@/kit/Empty";
import { useServer } from "@/state/live";
import { permission } from "@/state/notifications";
import { hide } from "@/state/overlays";
import { useRequestsSoFar } from "@/state/requests";
import { RequestForm } from "./RequestForm";

const PAGE = 30;

export function Inbox() {
  const requests = useRequestsSoFar(useServer((state) => state.requests));
  const [count, setCount] = useState(PAGE);
  return (
    <Dialog unfocused title="Inbox" onClose={hide}>
      {requests.slice(0, count).map((request) => (
        <RequestForm key={request.id} request={request} />
      ))}
      {requests.length > count && (
        <Button className="w-full" onClick={() => setCount(count + PAGE)}>
          Show more ({requests.length - count} left)
        </Button>
      )}
      {!requests.length && (
        <Empty icon={InboxIcon} title="Nothing waits for you">
          Questions and approvals from every object and workspace arrive here.
        </Empty>
      )}
      <Notifications />
    </Dialog>
  );
}

function Notifications() {
  const [allowed, setAllowed] = useState(permission);
  if (!allowed) return null;
  const standing = {
    granted: "You are notified of a request while this tab is hidden.",
    denied: "This browser blocks notifications from this page.",
  };
  return (
    <div className="flex min-h-7 items-center justify-center text-xs text-muted">
      {allowed === "default" ? (
        <Button
          look="quiet"
          icon={Bell}
          onClick={() => Notification.requestPermission().then(setAllowed)}
        >
          Notify me while this tab is hidden
        </Button>
      ) : (
        standing[allowed]
      )}
    </div>
  );
}
