/** Where the user is: the file in use, the cursor's line, and the files that are open. */

import * as vscode from "vscode";

import type { EditorContext } from "../generated/protocol";
import { isUsersFile } from "./files";

export class Whereabouts {
  /** The latest first. It holds open files only. */
  private used: string[] = [];
  /** It still holds while a diff or the plan covers its file. */
  private place: { uri: string; line: number } | undefined;

  /** Undefined when no file is open. */
  look(): EditorContext | undefined {
    const { activeTextEditor, visibleTextEditors, tabGroups } = vscode.window;
    const editor = [activeTextEditor, ...visibleTextEditors].find(
      (each) => each && isUsersFile(each.document.uri),
    );
    const uri = editor?.document.uri.toString();
    const open = tabGroups.all
      .flatMap(({ tabs }) => tabs)
      .flatMap(({ input }) => (input instanceof vscode.TabInputText ? [input.uri] : []))
      .filter(isUsersFile)
      .map(String);
    const earlier = this.used.filter((each) => open.includes(each));
    this.used = [...new Set([...(uri === undefined ? [] : [uri]), ...earlier, ...open])];
    if (editor && uri !== undefined) {
      this.place = { uri, line: editor.selection.active.line + 1 };
    } else if (this.place && !open.includes(this.place.uri)) {
      this.place = undefined;
    }
    return this.used.length > 0 ? { ...this.place, openUris: this.used } : undefined;
  }
}
