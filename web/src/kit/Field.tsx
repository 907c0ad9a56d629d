import type { FormEvent, InputHTMLAttributes, TextareaHTMLAttributes } from "react";
import { Alert } from "./Alert";
import { Button } from "./Button";

type Props = InputHTMLAttributes<HTMLInputElement> & { label: string };

export function Field({ label, ...rest }: Props) {
  return (
    <label className="block space-y-1">
      <span className="block font-medium">{label}</span>
      <input className="field" autoComplete="off" {...rest} />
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
      <textarea className="field" {...rest} />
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
