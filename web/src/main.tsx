import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { cache } from "./api/client";
import { ignoreHeldKey, ignoreSecondClick } from "./lib/doubleClicks";
import { App } from "./shell/App";
import "./theme.css";

addEventListener("click", ignoreSecondClick, { capture: true });
addEventListener("keydown", ignoreHeldKey, { capture: true });

createRoot(document.getElementById("root") as HTMLElement).render(
  <QueryClientProvider client={cache}>
    <App />
  </QueryClientProvider>,
);
