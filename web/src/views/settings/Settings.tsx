import { lazy, Suspense } from "react";
import { Loading } from "@/kit/Loaded";

const Manifest = lazy(() => import("./Manifest"));

export function Settings() {
  return (
    <Suspense fallback={<Loading />}>
      <Manifest />
    </Suspense>
  );
}
