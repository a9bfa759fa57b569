/**
 * Saves a buffer exactly as it is, since a formatter would change bytes that nobody approved.
 * It never brings an editor forward: the user may be typing in another.
 */

import * as vscode from "vscode";

import type { DocumentParams, Saved } from "../generated/protocol";
import { replacements } from "../shared/lines";
import { Serial } from "./serial";
import { openDocument, tabsOf } from "./tabs";

const inOrder = new Serial();

export function save({ uri }: DocumentParams): Promise<Saved> {
  return inOrder.run(async () => {
    const document = openDocument(vscode.Uri.parse(uri));
    if (!document?.isDirty) {
      return { saved: document !== undefined };
    }
    // The next keystroke makes it dirty again, so only the event tells that it was saved.
    let saved = false;
    const listener = vscode.workspace.onDidSaveTextDocument((each) => {
      saved ||= each === document;
    });
    try {
      await (isActive(document)
        ? vscode.commands.executeCommand("workbench.action.files.saveWithoutFormatting")
        : saveInBackground(document));
    } finally {
      listener.dispose();
    }
    return { saved: !document.isDirty || saved };
  });
}

function isActive(document: vscode.TextDocument): boolean {
  return vscode.window.activeTextEditor?.document === document;
}

/**
 * Only the active editor can be saved without formatting. For any other, the formatters run, and
 * what they did is taken back before the write: extensions hear of a save after them.
 */
async function saveInBackground(document: vscode.TextDocument): Promise<void> {
  const wanted = document.getText();
  const hadTab = tabsOf(document.uri).length > 0;
  let mayHoldTyping = false;
  const listeners = vscode.Disposable.from(
    vscode.window.onDidChangeActiveTextEditor(() => {
      mayHoldTyping ||= isActive(document);
    }),
    vscode.workspace.onWillSaveTextDocument((event) => {
      if (event.document === document && !mayHoldTyping) {
        event.waitUntil(Promise.resolve(editsTo(document, wanted)));
      }
    }),
  );
  try {
    await document.save();
  } finally {
    listeners.dispose();
  }
  // VS Code gives a tab to a document that stays unsaved for long, as under a slow formatter.
  if (!hadTab && !document.isDirty && !isActive(document)) {
    await vscode.window.tabGroups.close(tabsOf(document.uri), true);
  }
}

function editsTo(document: vscode.TextDocument, wanted: string): vscode.TextEdit[] {
  return replacements(document.getText(), wanted).map(({ start, end, text }) =>
    vscode.TextEdit.replace(
      new vscode.Range(document.positionAt(start), document.positionAt(end)),
      text,
    ),
  );
}
