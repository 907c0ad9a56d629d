import { AppWindow } from "lucide-react";
import type { Api } from "@/api/client";
import { Badge } from "@/kit/Badge";

export function ArtifactTitle({ artifact }: { artifact: Api["ArtifactHead"] }) {
  return (
    <>
      <AppWindow className="text-accent" />
      <h2 className="truncate font-medium">{artifact.title}</h2>
      <Badge>rev {artifact.revision}</Badge>
    </>
  );
}
