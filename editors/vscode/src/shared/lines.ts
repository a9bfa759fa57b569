/** Follows a line from one version of a text to the next. */

import { diffLines } from "diff";

/** Past this many changed lines, comparing would hold up the editor, and a line stays put. */
const MOST_CHANGES = 2000;

/** Lines count from 0. One that was changed or removed goes to what took its place. */
export function followLine(from: string, to: string, line: number): number {
  let [read, written] = [0, 0];
  const parts = diffLines(from, to, { maxEditLength: MOST_CHANGES }) ?? [];
  for (const { added, removed, count } of parts) {
    if (!added && line < read + count) {
      return removed ? written : written + line - read;
    }
    read += added ? 0 : count;
    written += removed ? 0 : count;
  }
  return written + line - read;
}
