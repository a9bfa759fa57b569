/** Finds the editor tabs that show a document. */

import * as vscode from "vscode";

export function sameUri(one: vscode.Uri, other: vscode.Uri): boolean {
  return one.toString() === other.toString();
}

/** Text tabs of the document, and diff tabs that have it on the right. */
export function tabsOf(uri: vscode.Uri): vscode.Tab[] {
  return vscode.window.tabGroups.all
    .flatMap((group) => group.tabs)
    .filter(({ input }) => {
      if (input instanceof vscode.TabInputTextDiff) {
        return sameUri(input.modified, uri);
      }
      return input instanceof vscode.TabInputText && sameUri(input.uri, uri);
    });
}

export function openDocument(uri: vscode.Uri): vscode.TextDocument | undefined {
  return vscode.workspace.textDocuments.find((document) => sameUri(document.uri, uri));
}
