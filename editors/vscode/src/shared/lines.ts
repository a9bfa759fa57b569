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

/** The text from offset `start` up to `end` gives way to `text`. */
export interface Replacement {
  start: number;
  end: number;
  text: string;
}

/** What turns one text into the other. Equal lines are spared, so that cursors stay on them. */
export function replacements(from: string, to: string): Replacement[] {
  const parts = diffLines(from, to, { maxEditLength: MOST_CHANGES });
  if (!parts) {
    return [{ start: 0, end: from.length, text: to }];
  }
  const found: Replacement[] = [];
  let offset = 0;
  for (const { added, removed, value } of parts) {
    const start = offset;
    offset += added ? 0 : value.length;
    const last = found.at(-1);
    if (added && last?.end === start) {
      last.text += value;
    } else if (added || removed) {
      found.push({ start, end: offset, text: added ? value : "" });
    }
  }
  return found;
}
