/** The two sides of each file in a review of changes, and the diff tabs that show them. */

import * as path from "node:path";

import * as vscode from "vscode";

import type { ChangeReview, ReviewComment, ReviewFile } from "../generated/protocol";

export const CHANGES_SCHEME = "zengine-changes";

export interface Side {
  readonly chatId: string;
  /** Of the real file. */
  readonly uri: string;
  readonly side: NonNullable<ReviewComment["side"]>;
}

/** It names no turn, so a comment stays on its line in any review of the chat. */
export function sideUri({ chatId, uri, side }: Side): vscode.Uri {
  const query = JSON.stringify({ chatId, uri, side });
  // The path is the file's own, so that VS Code picks its language.
  return vscode.Uri.from({ scheme: CHANGES_SCHEME, path: vscode.Uri.parse(uri).path, query });
}

export function sideOf(document: vscode.Uri | undefined): Side | undefined {
  return document?.scheme === CHANGES_SCHEME ? (JSON.parse(document.query) as Side) : undefined;
}

export function sidesOf(chatId: string, { uri }: ReviewFile): [vscode.Uri, vscode.Uri] {
  return [sideUri({ chatId, uri, side: "before" }), sideUri({ chatId, uri, side: "after" })];
}

/** All files in one scrolling editor. */
export async function showAll(chatId: string, { title, files }: ChangeReview): Promise<void> {
  // Its list of files cannot change, so an earlier one gives way.
  await closeTabs((shown) => shown.isOfAll);
  const rows = files.map((file) => [vscode.Uri.parse(file.uri), ...sidesOf(chatId, file)]);
  await vscode.commands.executeCommand("vscode.changes", title, rows);
  await vscode.commands.executeCommand("workbench.action.keepEditor");
}

export async function showFile(chatId: string, file: ReviewFile): Promise<void> {
  const line = (file.hunks.find(({ kept }) => !kept) ?? file.hunks[0])?.afterStart ?? 0;
  await vscode.commands.executeCommand(
    "vscode.diff",
    ...sidesOf(chatId, file),
    `${path.basename(file.path)} (changes)`,
    { selection: new vscode.Range(line, 0, line, 0) },
  );
}

interface Shown {
  readonly isOfAll: boolean;
  readonly side: Side;
}

export async function closeTabs(isSpent: (shown: Shown) => boolean): Promise<void> {
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
  const spent = tabs.filter((tab) => {
    const shown = shownIn(tab);
    return shown !== undefined && isSpent(shown);
  });
  await vscode.window.tabGroups.close(spent, true);
}

function shownIn({ input }: vscode.Tab): Shown | undefined {
  // The stable API has no class for the input of a tab with many diffs.
  const { textDiffs, modified, uri } = (input ?? {}) as {
    textDiffs?: vscode.TabInputTextDiff[];
    modified?: vscode.Uri;
    uri?: vscode.Uri;
  };
  const side = sideOf(textDiffs?.[0]?.modified ?? modified ?? uri);
  return side && { isOfAll: textDiffs !== undefined, side };
}
