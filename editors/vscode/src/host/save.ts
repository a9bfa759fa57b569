/**
 * Saves a buffer exactly as it is, since a formatter would change bytes that nobody approved.
 * It never brings an editor forward: the user may be typing in another.
 */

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
/** No formatter knows this language, and package.json turns every rewrite off for it. */
const VERBATIM = "zengine-verbatim";

const inOrder = new Serial();

export function save({ uri }: DocumentParams): Promise<Saved> {
  return inOrder.run(async () => {
    const document = openDocument(vscode.Uri.parse(uri));
    if (!document?.isDirty) {
      return { saved: document !== undefined };
    }
    // The next keystroke makes it dirty again, so only the event tells that it was saved.
    const saved = new Set<vscode.TextDocument>();
    const listener = vscode.workspace.onDidSaveTextDocument((each) => saved.add(each));
    try {
      await (isActive(document)
        ? vscode.commands.executeCommand("workbench.action.files.saveWithoutFormatting")
        : saveInBackground(document));
    } finally {
      listener.dispose();
    }
    return { saved: saved.has(document) };
  });
}

function isActive(document: vscode.TextDocument): boolean {
  return vscode.window.activeTextEditor?.document === document;
}

/** Only the active editor has a save without formatting. Any other changes language for it. */
async function saveInBackground(document: vscode.TextDocument): Promise<void> {
  if (!isRewrittenOnSave(document)) {
    await document.save();
    return;
  }
  const { languageId } = document;
  await vscode.languages.setTextDocumentLanguage(document, VERBATIM);
  try {
    await document.save();
  } finally {
    await vscode.languages.setTextDocumentLanguage(document, languageId);
  }
}

function isRewrittenOnSave(document: vscode.TextDocument): boolean {
  const settings = vscode.workspace.getConfiguration(undefined, document);
  return REWRITES_ON_SAVE.some((name) => {
    const value = settings.get<boolean | object>(name) ?? false;
    return typeof value === "object" ? Object.keys(value).length > 0 : value;
  });
}
