import { Inbox as InboxIcon } from "lucide-react";
import { Dialog } from "@/kit/Dialog";
import { Empty } from "@/kit/Empty";
import { useServer } from "@/state/live";
import { hide } from "@/state/overlays";
import { RequestForm } from "./RequestForm";

export function Inbox() {
  const requests = useServer((state) => state.requests);
  return (
    <Dialog title="Inbox" onClose={hide}>
      {requests.map((request) => (
        <RequestForm key={request.id} request={request} />
      ))}
      {!requests.length && (
        <Empty icon={InboxIcon} title="Nothing waits for you">
          Questions and approvals from every object and workspace arrive here.
        </Empty>
      )}
    </Dialog>
  );
}
