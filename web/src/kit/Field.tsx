import {
  createContext,
  type FormEvent,
  type FormHTMLAttributes,
  type InputHTMLAttributes,
  type TextareaHTMLAttributes,
  useContext,
} from "react";
import { draftOf, keepDraft } from "@/state/drafts";
import { Alert } from "./Alert";
import { Button } from "./Button";

type Typed = Record<string, string>;

const DraftKey = createContext("");

type FormProps = FormHTMLAttributes<HTMLFormElement> & { draft: string };

/** Keeps what is typed in its fields, secrets apart, until `keepDraft(draft)` drops it. */
export function Form({ draft, className = "space-y-3", ...rest }: FormProps) {
  function keep({ target }: FormEvent) {
    const { name, type, value } = target as HTMLInputElement;
    if (name && type !== "password") keepDraft(draft, { ...draftOf<Typed>(draft), [name]: value });
  }
  return (
    <DraftKey.Provider value={draft}>
      <form key={draft} onInput={keep} className={className} {...rest} />
    </DraftKey.Provider>
  );
}

/** A field's properties, with what was typed in it before as its first value. */
export function useKept<Props extends { name?: string }>(props: Props) {
  const typed = draftOf<Typed>(useContext(DraftKey))?.[props.name ?? ""];
  return typed === undefined || "value" in props ? props : { ...props, defaultValue: typed };
}

type Props = InputHTMLAttributes<HTMLInputElement> & { label: string };

export function Field({ label, ...rest }: Props) {
  return (
    <label className="block space-y-1">
      <span className="block font-medium">{label}</span>
      <input className="field" autoComplete="off" {...useKept(rest)} />
    </label>
  );
}

export function TextField({
  label,
  ...rest
}: TextareaHTMLAttributes<HTMLElement> & { label: string }) {
  return (
    <label className="block space-y-1">
      <span className="block font-medium">{label}</span>
      <textarea className="field" {...useKept(rest)} />
    </label>
  );
}

type SubmitProps = { of: { error: Error | null; isPending: boolean }; children: string };

/** The end of a form: why its change failed, if it did, and its button. */
export function Submit({ of: change, children }: SubmitProps) {
  return (
    <>
      <Alert>{change.error?.message}</Alert>
      <div className="flex justify-end">
        <Button type="submit" look="primary" disabled={change.isPending}>
          {children}
        </Button>
      </div>
    </>
  );
}

/** A form's `onSubmit`, which gives a way to read each field by its name. */
export function submitting(handle: (field: (name: string) => string) => void) {
  return (event: FormEvent<HTMLFormElement>) => {
    event.preventDefault();
    const data = new FormData(event.currentTarget);
    handle((name) => String(data.get(name) ?? ""));
  };
}
