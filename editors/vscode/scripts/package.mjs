/** Bundles the extension and packs it: `npm run package [-- FILE.vsix]`. */

import { copyFile, writeFile } from "node:fs/promises";
import process from "node:process";

import { createVSIX } from "@vscode/vsce";
import { build } from "esbuild";

import { licenceNotices } from "./notices.mjs";

const common = { bundle: true, minify: true, metafile: true, legalComments: "none" };

const bundles = await Promise.all([
  build({
    ...common,
    entryPoints: ["src/host/extension.ts"],
    outdir: "dist",
    platform: "node",
    target: "node20",
    external: ["vscode"],
  }),
  build({
    ...common,
    entryPoints: ["src/webview/main.tsx", "src/webview/main.css"],
    outdir: "dist/webview",
    target: "es2022",
    loader: { ".ttf": "dataurl" },
  }),
]);

const inputs = bundles.flatMap(({ metafile }) => Object.keys(metafile.inputs));
await writeFile("dist/ThirdPartyNotices.txt", await licenceNotices(inputs));
await copyFile("../../zengine_lsp/config/settings.schema.json", "dist/settings.schema.json");

await createVSIX({
  packagePath: process.argv[2] ?? "dist/zengine.vsix",
  dependencies: false,
  allowMissingRepository: true,
  skipLicense: true,
});
