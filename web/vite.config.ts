import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import tailwindcss from "@tailwindcss/vite";
import react from "@vitejs/plugin-react";
import { defineConfig, type Plugin } from "vite";

const NOTICES = "THIRD-PARTY-LICENSES.md";

// What an artifact's frame loads, as it is published.
const VENDOR = {
  "react.js": "react/umd/react.production.min.js",
  "react-dom.js": "react-dom/umd/react-dom.production.min.js",
  "tailwind.js": "@tailwindcss/browser/dist/index.global.js",
  "babel.js": "@babel/standalone/babel.min.js",
};

// Vite lists the licences of bundled scripts only.
const OTHER_PACKAGES = [
  "@babel/standalone",
  "@fontsource-variable/inter",
  "@fontsource-variable/jetbrains-mono",
  "@tailwindcss/browser",
  "tailwindcss",
];

const installed = (path: string) =>
  readFileSync(new URL(`node_modules/${path}`, import.meta.url), "utf8");

const vendor: Plugin = {
  name: "vendor",
  generateBundle() {
    for (const [name, path] of Object.entries(VENDOR)) {
      this.emitFile({ type: "asset", fileName: `vendor/${name}`, source: installed(path) });
    }
    const licences = OTHER_PACKAGES.map((name) => `## ${name}\n\n${installed(`${name}/LICENSE`)}`);
    this.emitFile({ type: "asset", fileName: `vendor/${NOTICES}`, source: licences.join("\n") });
  },
};

export default defineConfig({
  base: "./",
  plugins: [react(), tailwindcss(), vendor],
  resolve: { alias: { "@": fileURLToPath(new URL("src", import.meta.url)) } },
  build: {
    outDir: "../src/prompt_objects/interfaces/web/static",
    emptyOutDir: true,
    license: { fileName: NOTICES },
    reportCompressedSize: false,
    chunkSizeWarningLimit: 1000,
    rolldownOptions: {
      onLog: (level, log, report) => log.code === "MODULE_LEVEL_DIRECTIVE" || report(level, log),
      // Libraries change less often than we do, so the committed bundle's history stays small.
      output: {
        codeSplitting: {
          groups: [
            { name: "codemirror", test: /node_modules\/(@codemirror|@lezer)\// },
            { name: "libraries", test: /node_modules/, tags: ["$initial"] },
          ],
        },
      },
    },
  },
});
