import type { Api } from "@/api/client";
import { ArtifactTitle } from "@/artifacts/ArtifactTitle";
import { ArtifactTools } from "@/artifacts/ArtifactTools";
import { Frame } from "@/artifacts/Frame";
import { NoArtifacts } from "@/artifacts/NoArtifacts";
import { useLastOfEach } from "@/artifacts/queries";
import { Ago } from "@/kit/Ago";
import { ObjectLink } from "@/kit/Link";
import { Loaded } from "@/kit/Loaded";
import { Scroll } from "@/kit/Pane";

/** In the order of their owners' names, so that no card moves when it renders again. */
export function ImageFloor() {
  return <Loaded query={useLastOfEach()}>{(wall) => <Wall wall={wall} />}</Loaded>;
}

function Wall({ wall }: { wall: Api["ArtifactHead"][] }) {
  if (!wall.length) return <NoArtifacts />;
  return (
    <Scroll className="grid h-full auto-rows-[22rem] grid-cols-[repeat(auto-fill,minmax(min(22rem,100%),1fr))] gap-4 p-4">
      {wall.map((artifact) => (
        <article
          key={artifact.owner_po}
          aria-label={artifact.title}
          className="flex flex-col overflow-hidden rounded-xl border bg-surface shadow-card"
        >
          <div className="flex h-10 shrink-0 items-center border-b pr-1.5 pl-3">
            <div className="flex min-w-0 flex-1 items-center gap-2">
              <ArtifactTitle artifact={artifact} />
            </div>
            <ArtifactTools artifact={artifact} />
          </div>
          <Frame artifact={artifact} scale={0.8} />
          <div className="flex h-8 shrink-0 items-center justify-between gap-2 border-t px-3 text-xs">
            <ObjectLink name={artifact.owner_po} />
            <Ago time={artifact.updated_at} />
          </div>
        </article>
      ))}
    </Scroll>
  );
}
