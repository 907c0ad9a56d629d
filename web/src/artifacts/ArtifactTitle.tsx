import { AppWindow } from "lucide-react";
import type { Api } from "@/api/client";
import { Badge } from "@/kit/Badge";
import { pinnedRevision } from "./queries";

type Props = { artifact: Api["ArtifactHead"] };

export function ArtifactTitle({ artifact }: Props) {
  return (
    <>
      <AppWindow className="text-accent" />
      <h2 className="truncate font-medium">{artifact.title}</h2>
      <Revision artifact={artifact} />
    </>
  );
}

export function Revision({ artifact }: Props) {
  const isOld = !!pinnedRevision(artifact);
  return (
    <Badge tone={isOld ? "warn" : "plain"}>
      rev {artifact.revision}
      {isOld && ` of ${artifact.latest_revision}`}
    </Badge>
  );
}
