import { useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { useChange } from "@/api/changes";
import type { Api } from "@/api/client";
import { Alert } from "@/kit/Alert";
import { Link } from "@/kit/Link";
import { Loaded } from "@/kit/Loaded";
import { Columns } from "@/kit/Split";
import { plural } from "@/lib/format";
import { usePhone } from "@/lib/hooks";
import { useServer } from "@/state/live";
import { ProblemList, SaveFrame } from "../browser/SaveFrame";
import { SourceEditor } from "../browser/SourcePane";
import { sourceQuery, useEditing } from "../browser/useEditing";
import { SettingsForm } from "./SettingsForm";
import { useFields } from "./useFields";

const PATH = "manifest.yml";

/** The manifest as a form and as its source. Both edit one draft. */
export default function Manifest() {
  return (
    <section aria-label="Settings" className="flex h-full flex-col">
      <Loaded query={useQuery(sourceQuery(PATH))}>{(source) => <Draft source={source} />}</Loaded>
    </section>
  );
}

function Draft({ source }: { source: Api["Source"] }) {
  const editing = useEditing(source);
  const fields = useFields(editing);
  const settle = useChange(fields.settle, () => editing.save.mutate({}));
  const pluginFailed = useServer(({ problems }) =>
    problems.some(({ path }) => path.startsWith("plugin:")),
  );
  const phone = usePhone();
  // biome-ignore lint/correctness/useExhaustiveDependencies: what was typed is dropped once it is saved
  useEffect(() => void (fields.isUnsaved || fields.forget()), [editing.save.data]);

  const problems = fields.query.data?.problems ?? [];
  const placed = problems.filter(({ key }) => key);
  const errors = placed.filter(({ severity }) => severity === "error");
  const notes = (
    <>
      <Alert>{fields.query.error?.message}</Alert>
      <ProblemList path={PATH} problems={problems.filter(({ key }) => !key)} />
    </>
  );
  const toError = errors[0]?.key && (
    <Link to={{ setting: errors[0].key }} className="font-medium text-bad underline">
      {plural(errors.length, "error")}
    </Link>
  );
  const sourcePane = (
    <>
      <SourceEditor editing={editing} />
      {phone && (
        <div className="max-h-1/3 shrink-0 space-y-1.5 overflow-y-auto p-2 empty:hidden">
          <ProblemList path={PATH} problems={placed} />
        </div>
      )}
    </>
  );
  return (
    <SaveFrame
      editing={editing}
      unsaved={fields.isUnsaved}
      failed={pluginFailed}
      onSave={() => settle.mutate()}
      onDiscard={() => {
        fields.forget();
        editing.discard();
      }}
      notes={notes}
      tools={toError}
    >
      <Columns
        id="settings"
        panes={{ Form: <SettingsForm fields={fields} />, Source: sourcePane }}
      />
    </SaveFrame>
  );
}
