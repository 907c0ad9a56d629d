import { Refusals } from "./Refusals";

export function Cases({ object }: { object: string }) {
  return <Refusals object={object} />;
}
