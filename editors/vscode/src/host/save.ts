/** Saves a buffer exactly as it is. A formatter would change bytes that nobody approved. */

import * as vscode from "vscode";

import type { DocumentParams, Saved } from "../generated/protocol";
import { Serial } from "./serial";
import { openDocument } from "./tabs";

const REWRITES_ON_SAVE = [
  "editor.formatOnSave",
  "editor.codeActionsOnSave",
  "files.insertFinalNewline",
  "files.trimFinalNewlines",
  "files.trimTrailingWhitespace",
];

const inOrder = new Serial();

export function save({ uri }: DocumentParams): Promise<Saved> {
  return inOrder.run(async () => {
    const document = openDocument(vscode.Uri.parse(uri));
    if (document?.isDirty) {
      await (isRewrittenOnSave(document) ? saveWithoutFormatting(document) : document.save());
    }
    return { saved: document !== undefined && !document.isDirty };
  });
}

function isRewrittenOnSave(document: vscode.TextDocument): boolean {
  const settings = vscode.workspace.getConfiguration(undefined, document);
  return REWRITES_ON_SAVE.some((name) => {
    const value = settings.get<boolean | object>(name) ?? false;
    return typeof value === "object" ? Object.keys(value).length > 0 : value;
  });
}

/** VS Code offers this for the active editor only, so the document is brought forward briefly. */
async function saveWithoutFormatting(document: vscode.TextDocument): Promise<void> {
  const previous = vscode.window.activeTextEditor?.document;
  const quietly = { viewColumn: vscode.ViewColumn.Active, preserveFocus: true };
  await vscode.window.showTextDocument(document, quietly);
  if (vscode.window.activeTextEditor?.document === document) {
    await vscode.commands.executeCommand("workbench.action.files.saveWithoutFormatting");
  }
  if (previous?.uri.scheme === "file" && previous !== document) {
    await vscode.window.showTextDocument(previous, quietly);
  }
}
