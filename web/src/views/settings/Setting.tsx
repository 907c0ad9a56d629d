import { type ChangeEvent, useId } from "react";
import type { Api } from "@/api/client";
import { Alert } from "@/kit/Alert";
import { Worded } from "@/kit/Worded";
import { useRoute } from "@/state/route";
import type { Fields } from "./useFields";

type Props = { keys: string[]; field: Api["SettingField"]; fields: Fields };

const HINTS: Record<string, string> = { list: "One a line", pairs: "name: value, one a line" };

/** The properties of the element that an address with this setting leads to. */
export function useTarget(key: string, className: string) {
  const isNamed = useRoute(
    ({ setting }) => setting === key || setting === key.replace(/^(\w+)\.\w+$/, "$1"),
  );
  return {
    "data-setting": key,
    className: `scroll-mt-9 rounded-md ${isNamed ? "bg-accent-soft" : ""} ${className}`,
  };
}

export function Setting({ keys, field, fields }: Props) {
  const [id, key] = [useId(), keys.join(".")];
  const isShort = field.kind === "number" || field.kind === "choice";
  const target = useTarget(
    key,
    `grid items-start gap-x-4 gap-y-1 px-2 py-1.5 ${isShort ? "grid-cols-[1fr_9.5rem]" : "@2xl:grid-cols-2"}`,
  );
  const value = fields.shown(keys);
  const problems = problemsOf(key, fields);
  const input = {
    id,
    value,
    "aria-label": key,
    "aria-describedby": `${id}-help ${id}-problems`,
    "aria-invalid": problems.some(({ severity }) => severity === "error"),
    className: "field font-mono text-xs leading-5 disabled:opacity-45 aria-invalid:border-bad",
    onChange: (event: ChangeEvent<{ value: string }>) => fields.change(keys, event.target.value),
  };
  const unset = field.default ? `Default: ${field.default}` : "Not set";
  return (
    <div {...target}>
      <div className="min-w-0">
        <label htmlFor={id} className="font-mono text-xs font-medium wrap-anywhere">
          {field.key}
        </label>
        <p id={`${id}-help`} className="text-xs text-muted">
          <Worded text={field.help} links={false} />
          {value && field.default && ` ${unset}.`}
        </p>
      </div>
      {field.kind === "choice" ? (
        <select {...input} className={`${input.className} h-8.5 ${value ? "" : "text-muted"}`}>
          {[...new Set(["", ...field.options, value])].map((option) => (
            <option key={option} value={option}>
              {option || unset}
            </option>
          ))}
        </select>
      ) : field.kind in HINTS ? (
        <textarea
          {...input}
          rows={value.split("\n").length}
          spellCheck={false}
          placeholder={HINTS[field.kind]}
          className={`${input.className} field-sizing-content resize-none`}
        />
      ) : (
        <input {...input} autoComplete="off" spellCheck={false} placeholder={unset} />
      )}
      <FieldProblems id={`${id}-problems`} problems={problems} />
    </div>
  );
}

export const problemsOf = (key: string, fields: Fields) =>
  fields.query.data?.problems.filter((each) => each.key === key) ?? [];

export function FieldProblems({ id, problems }: { id?: string; problems: Api["Problem"][] }) {
  return (
    <div id={id} className="col-span-full space-y-1 text-xs empty:hidden">
      {problems.map(({ message, severity }) => (
        <Alert key={message} warning={severity === "warning"} links={false}>
          {message}
        </Alert>
      ))}
    </div>
  );
}
