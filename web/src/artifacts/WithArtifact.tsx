import { FileX } from "lucide-react";
import type { ReactNode } from "react";
import type { Api } from "@/api/client";
import { Empty } from "@/kit/Empty";
import { Loaded } from "@/kit/Loaded";
import { asRevision, useArtifact } from "./queries";

type Props = {
  id: string;
  revision?: string;
  /** What to offer if it is not there. */
  instead?: [label: string, run: () => void];
  children: (artifact: Api["ArtifactDetail"]) => ReactNode;
};

/** An artifact that the address names, or the word that it is gone. */
export function WithArtifact({ id, revision, instead, children }: Props) {
  const number = asRevision(revision);
  return (
    <Loaded query={useArtifact(id, number)}>
      {(artifact) =>
        artifact ? (
          children(artifact)
        ) : (
          <Empty icon={FileX} title="This artifact is not there" action={instead}>
            It has been deleted{number && `, or has no revision ${number}`}. Its object can render
            it again.
          </Empty>
        )
      }
    </Loaded>
  );
}
