/** Tells the user of failures that no caller is waiting for. */

import * as vscode from "vscode";

import { quoted } from "../shared/codeSpans";
import { messageOf } from "../shared/errors";

export function report(error: unknown): void {
  void vscode.window.showErrorMessage(`Z Engine: ${quoted(messageOf(error))}`);
}
