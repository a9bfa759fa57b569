/** Backs what package.json declares: its commands, and the keys in its `when` clauses. */

import * as vscode from "vscode";

import { report } from "./report";

/** A command that fails tells the user why. */
export function registerAll(
  prefix: string,
  commands: Record<string, (...given: never[]) => unknown>,
): vscode.Disposable {
  return vscode.Disposable.from(
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`${prefix}.${name}`, async (...given: never[]) => {
        try {
          await run(...given);
        } catch (error) {
          report(error);
        }
      }),
    ),
  );
}

export function setContext(key: string, value: string | boolean): void {
  void vscode.commands.executeCommand("setContext", key, value);
}
