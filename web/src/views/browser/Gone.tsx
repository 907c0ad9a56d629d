import { useQuery } from "@tanstack/react-query";
import { Box, Trash2 } from "lucide-react";
import { useChange } from "@/api/changes";
import { api, data } from "@/api/client";
import { refresh } from "@/api/staleness";
import { Badge } from "@/kit/Badge";
import { Confirm } from "@/kit/Confirm";
import { Empty } from "@/kit/Empty";
import { Loaded, Loading } from "@/kit/Loaded";
import { Pane } from "@/kit/Pane";
import { Worded } from "@/kit/Worded";
import { go } from "@/state/route";
import { SourcePane } from "./SourcePane";

function useWhereabouts(po_name: string) {
  const params = { path: { po_name } };
  return useQuery({
    queryKey: ["definitions", "whereabouts", po_name],
    queryFn: () => data(api.GET("/api/prompt_objects/{po_name}/whereabouts", { params })),
    gcTime: 0,
  });
}

export function DeleteObject({ name }: { name: string }) {
  const params = { path: { po_name: name } };
  const remove = useChange(
    () => data(api.DELETE("/api/prompt_objects/{po_name}", { params })),
    () => {
      go({ object: name });
      // The socket may have told of the file's going before its commit was made.
      refresh("definitions");
    },
  );
  return (
    <Confirm icon={Trash2} label={`Delete ${name}`} verb="Delete" run={remove.mutate}>
      Its file is deleted in a commit, and History can bring it back. Its threads stay.
      <Dependents name={name} />
    </Confirm>
  );
}

function Dependents({ name }: { name: string }) {
  const { data, error } = useWhereabouts(name);
  if (data && !data.dependents.length) return null;
  const text = data
    ? `Others depend on it: ${data.dependents.join("; ")}.`
    : (error?.message ?? "Looking for what depends on it…");
  return (
    <span role="alert" className="mt-2 block rounded-md bg-warn-soft px-2.5 py-2 text-warn">
      <Worded text={text} links={false} />
    </span>
  );
}

/** In the place of an object that is not there: its broken file, its new name, or the way back. */
export function Gone({ name }: { name: string }) {
  const query = useWhereabouts(name);
  const heading = (
    <>
      <h2 className="truncate font-semibold">{name}</h2>
      {query.data?.broken_file && <Badge tone="bad">Does not load</Badge>}
    </>
  );
  return (
    <Pane title="Object" heading={heading}>
      <Loaded query={query}>
        {({ exists, broken_file, renamed_to, deleted, deleted_in, dependents }) => {
          if (exists) return <Loading />;
          if (broken_file) return <SourcePane path={broken_file} />;
          const open = () => go({ object: renamed_to ?? undefined });
          const history = () => go({ view: "history", commit: deleted_in ?? undefined });
          const fate = renamed_to
            ? `Its file now holds ${renamed_to}.`
            : deleted
              ? "It was deleted, and History can restore it. Its threads are kept."
              : "Its file may have been renamed, or deleted before any commit held it.";
          return (
            <Empty
              icon={Box}
              title={`There is no object ${name}`}
              action={
                renamed_to
                  ? [`Open ${renamed_to}`, open]
                  : [deleted ? "Restore it in History" : "Open History", history]
              }
            >
              {fate}
              {dependents.length > 0 && <Worded text={` Still, ${dependents.join("; ")}.`} />}
            </Empty>
          );
        }}
      </Loaded>
    </Pane>
  );
}
