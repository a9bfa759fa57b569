/** Actions on a whole chat that need one of VS Code's dialogs. */

import { homedir } from "node:os";

import * as vscode from "vscode";

import type { Chats } from "./chats";
import type { Server } from "./server";

export async function deleteChat(chats: Chats, chatId: string, title: string): Promise<void> {
  const detail =
    "Its transcript and saved output are deleted for good. Your files stay as they are.";
  const choice = await vscode.window.showWarningMessage(
    `Delete the chat “${title}”?`,
    { modal: true, detail },
    "Delete",
  );
  if (choice) {
    await chats.delete(chatId);
  }
}

export async function exportChat(server: Server, chatId: string): Promise<void> {
  const { fileName, markdown } = await server.request("zengine/chat/export", { chatId });
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri ?? vscode.Uri.file(homedir());
  const target = await vscode.window.showSaveDialog({
    defaultUri: vscode.Uri.joinPath(folder, fileName),
    filters: { Markdown: ["md"] },
    title: "Export Chat",
  });
  if (target) {
    await vscode.workspace.fs.writeFile(target, Buffer.from(markdown));
    await vscode.window.showTextDocument(target);
  }
}

export async function renameChat(server: Server, chatId: string, current: string): Promise<void> {
  const title = await vscode.window.showInputBox({ title: "Rename Chat", value: current });
  if (title?.trim()) {
    await server.request("zengine/chat/rename", { chatId, title: title.trim() });
  }
}
