import { useQuery } from "@tanstack/react-query";
import { ArchiveRestore } from "lucide-react";
import { useSubmit } from "@/api/changes";
import { type Api, api, data } from "@/api/client";
import { usePages } from "@/api/pages";
import { refresh } from "@/api/staleness";
import { Ago } from "@/kit/Ago";
import { Alert } from "@/kit/Alert";
import { Badge } from "@/kit/Badge";
import { Button } from "@/kit/Button";
import { Diff } from "@/kit/Code";
import { Fold } from "@/kit/Fold";
import { Group } from "@/kit/Group";
import { Link } from "@/kit/Link";
import { More } from "@/kit/More";
import { plural } from "@/lib/format";
import { notify } from "@/state/notices";

// Few at first, to leave the commits in sight.
const FEW = 5;

export function Deleted({ filter }: { filter?: string }) {
  const pages = usePages(
    ["definitions", "deleted", filter],
    (cursor) => {
      const query = { q: filter, cursor, count: cursor ? 50 : FEW };
      return data(api.GET("/api/deleted", { params: { query } }));
    },
    (page) => page.deleted,
  );
  if (!pages.data?.length) return <Alert>{pages.error?.message}</Alert>;
  return (
    <Group title="Deleted">
      {pages.data.map((deletion) => (
        <DeletedRow key={deletion.id} deletion={deletion} />
      ))}
      <More of={pages} />
    </Group>
  );
}

function DeletedRow({ deletion: { id, name, kind, path, commit } }: { deletion: Api["Deletion"] }) {
  const params = { path: { deletion_id: id } };
  const restore = useSubmit(
    () => data(api.POST("/api/deleted/{deletion_id}/restore", { params })),
    {
      onSuccess: () => {
        notify(`${name} is back, in a new commit.`);
        refresh("definitions");
      },
    },
  );
  const line = (
    <>
      <span className="truncate font-medium">{name}</span>
      {kind === "primitive" && <Badge>Primitive</Badge>}
      <code className="w-0 flex-1 truncate text-xs text-muted">{path}</code>
    </>
  );
  return (
    <>
      <div className="flex items-center gap-2 py-0.5 pr-2">
        {commit ? (
          <Link to={{ commit: commit.hash }} className="row">
            {line}
            <Ago time={commit.date} />
          </Link>
        ) : (
          <p className="row hover:bg-transparent">
            {line}
            <span className="text-xs text-muted">outside</span>
          </p>
        )}
        <Button
          icon={ArchiveRestore}
          aria-label={`Restore ${name}`}
          disabled={restore.isPending || restore.isSuccess}
          onClick={() => restore.mutate()}
        >
          Restore
        </Button>
      </div>
      <Alert>{restore.error?.message}</Alert>
    </>
  );
}

export function Uncommitted() {
  const query = useQuery({
    queryKey: ["definitions", "uncommitted"],
    queryFn: async () => (await data(api.GET("/api/uncommitted"))).edits,
  });
  if (!query.data?.length) return <Alert>{query.error?.message}</Alert>;
  const rows = query.data.map((edit) => <OutsideEdit key={edit.path} {...edit} />);
  return (
    <Group title="Changed outside, not committed">
      {rows.slice(0, FEW)}
      {rows.length > FEW && (
        <Fold summary={plural(rows.length - FEW, "more file")}>{rows.slice(FEW)}</Fold>
      )}
    </Group>
  );
}

function OutsideEdit({ path, change, diff }: Api["OutsideEdit"]) {
  const summary = (
    <>
      <code className="flex-1 truncate text-xs">{path}</code>
      <span className="text-xs text-muted">{change}</span>
    </>
  );
  return (
    <Fold summary={summary}>
      <p className="text-muted">
        It is committed in your name before the file is next changed here, so nothing can lose it.
      </p>
      <Diff text={diff} />
    </Fold>
  );
}
