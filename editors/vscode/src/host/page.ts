/** The panel's HTML page. Its policy lets nothing load or run but the extension's own files. */

import { randomUUID } from "node:crypto";

import * as vscode from "vscode";

export function page(webview: vscode.Webview, assets: vscode.Uri): string {
  const nonce = randomUUID();
  const address = (name: string): string =>
    webview.asWebviewUri(vscode.Uri.joinPath(assets, name)).toString();
  const policy = [
    "default-src 'none'",
    "base-uri 'none'",
    "form-action 'none'",
    "img-src data:",
    "font-src data:",
    `style-src 'nonce-${nonce}'`,
    `script-src 'nonce-${nonce}'`,
  ].join("; ");
  return `<!DOCTYPE html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy}">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <link rel="stylesheet" nonce="${nonce}" href="${address("main.css")}">
    <title>Z Engine</title>
  </head>
  <body>
    <div id="root"></div>
    <script nonce="${nonce}" src="${address("main.js")}"></script>
  </body>
</html>`;
}
