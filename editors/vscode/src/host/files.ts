/** Opens the files that a transcript points at, and says which file the user is in. */

import * as path from "node:path";

import * as vscode from "vscode";

import type { FileAttachment } from "../generated/protocol";

export async function openFile(uri: vscode.Uri, line: number | undefined): Promise<void> {
  if (uri.scheme !== "file") {
    throw new Error(`${uri.toString()} is not a file.`);
  }
  if (!(await exists(uri))) {
    throw new Error(`${vscode.workspace.asRelativePath(uri)} is no longer there.`);
  }
  if ((await vscode.workspace.fs.stat(uri)).type & vscode.FileType.Directory) {
    await vscode.commands.executeCommand("revealInExplorer", uri);
    return;
  }
  const row = Math.max((line ?? 1) - 1, 0);
  const options = line === undefined ? {} : { selection: new vscode.Range(row, 0, row, 0) };
  await vscode.commands.executeCommand("vscode.open", uri, options);
}

/** Opens a path as a model wrote it: absolute, relative to any root, or only its last parts. */
export async function openPath(written: string, line: number | undefined): Promise<void> {
  const found = await findPath(written);
  if (found.length === 0) {
    throw new Error(`There is no file “${written}” in this workspace.`);
  }
  const rows = found.map((uri) => ({ label: vscode.workspace.asRelativePath(uri), uri }));
  const chosen = rows.length === 1 ? rows[0] : await vscode.window.showQuickPick(rows);
  if (chosen) {
    await openFile(chosen.uri, line);
  }
}

export function isPlan(uri: vscode.Uri): boolean {
  return uri.path.endsWith(".zplan");
}

export function isUsersFile(uri: vscode.Uri): boolean {
  return uri.scheme === "file" && !isPlan(uri);
}

/** The active editor's file, with the selected lines if there are any. */
export function editorContext(): FileAttachment | undefined {
  const editor = vscode.window.activeTextEditor;
  if (!editor || !isUsersFile(editor.document.uri)) {
    return undefined;
  }
  const file = { type: "file", uri: editor.document.uri.toString() } as const;
  const { start, end, isEmpty } = editor.selection;
  if (isEmpty) {
    return file;
  }
  // Selecting whole lines leaves the cursor at the start of the next one.
  return { ...file, startLine: start.line + 1, endLine: end.line + (end.character > 0 ? 1 : 0) };
}

async function findPath(written: string): Promise<vscode.Uri[]> {
  if (/^[/\\]{2}/.test(written)) {
    // On Windows, merely looking at a network path signs in to its host.
    return [];
  }
  if (path.isAbsolute(written)) {
    return existing([vscode.Uri.file(written)]);
  }
  const [first, ...rest] = written.split("/");
  const candidates = (vscode.workspace.workspaceFolders ?? []).flatMap(({ name, uri }) => [
    vscode.Uri.joinPath(uri, written),
    ...(name === first ? [vscode.Uri.joinPath(uri, ...rest)] : []),
  ]);
  const exact = await existing(candidates);
  return exact.length > 0 ? exact : vscode.workspace.findFiles(`**/${written}`, undefined, 20);
}

export async function exists(uri: vscode.Uri): Promise<boolean> {
  return (await existing([uri])).length > 0;
}

async function existing(uris: vscode.Uri[]): Promise<vscode.Uri[]> {
  const results = await Promise.allSettled(uris.map((uri) => vscode.workspace.fs.stat(uri)));
  return uris.filter((_, index) => results[index]?.status === "fulfilled");
}
