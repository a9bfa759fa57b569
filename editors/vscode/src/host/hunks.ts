/** Finds the hunk that the user means in a diff editor. */

import * as vscode from "vscode";

import type { Hunk } from "../generated/protocol";

type Placed = Pick<Hunk, "beforeStart" | "beforeCount" | "afterStart" | "afterCount">;

export function hunkAtCursor<Each extends Placed>(
  hunks: readonly Each[],
  afterSide: boolean,
): Each | undefined {
  const cursor = vscode.window.activeTextEditor?.selection.active.line ?? 0;
  const distance = (hunk: Each): number => {
    const start = afterSide ? hunk.afterStart : hunk.beforeStart;
    const count = afterSide ? hunk.afterCount : hunk.beforeCount;
    return Math.max(start - cursor, cursor - (start + count - 1), 0);
  };
  return hunks.toSorted((one, other) => distance(one) - distance(other))[0];
}
