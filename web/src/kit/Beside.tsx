import type { ReactElement } from "react";
import { usePhone } from "@/lib/hooks";
import { Split } from "./Split";

type Props = { id: string; size: string; children: [ReactElement, ReactElement | false] };

/** A pane, and beside it what was chosen in it. On a phone, that takes its place. */
export function Beside({ id, size, children: [main, chosen] }: Props) {
  if (usePhone()) return chosen || main;
  return (
    <Split id={id} sizes={[undefined, size]}>
      {main}
      {chosen}
    </Split>
  );
}
