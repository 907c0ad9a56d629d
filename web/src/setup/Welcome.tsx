import type { ReactNode } from "react";
import logo from "@/logo.svg";

/** A page of its own, shown before the workbench. */
export function Welcome({
  title,
  lead,
  children,
}: {
  title: string;
  lead: ReactNode;
  children: ReactNode;
}) {
  return (
    <main className="flex min-h-0 flex-1 overflow-y-auto bg-canvas p-4">
      <div className="m-auto w-full max-w-xl space-y-5 rounded-2xl border bg-surface p-5 shadow-card md:p-8">
        <img src={logo} alt="" className="size-10" />
        <div className="space-y-1.5">
          <h1 className="text-xl font-semibold tracking-tight">{title}</h1>
          <p className="leading-relaxed text-muted">{lead}</p>
        </div>
        {children}
      </div>
    </main>
  );
}
