/** Moves the marks of hunks with the user's typing, until the server has placed them again. */

import type { LiveHunk } from "../generated/protocol";

/** One change to a buffer, as VS Code reports it. */
export interface Typing {
  readonly range: {
    readonly start: { readonly line: number };
    readonly end: { readonly line: number; readonly character: number };
  };
  readonly text: string;
}

export function followTyping(hunk: LiveHunk, { range, text }: Typing): LiveHunk {
  const breaks = text.split("\n").length - 1;
  const growth = breaks - (range.end.line - range.start.line);
  const end = hunk.start + hunk.count;
  if (range.end.line < hunk.start || (range.end.line === hunk.start && range.end.character === 0)) {
    return { ...hunk, start: hunk.start + growth };
  }
  if (range.start.line >= end) {
    return hunk;
  }
  const start = Math.min(hunk.start, range.start.line);
  const newEnd = range.end.line < end ? end + growth : range.start.line + breaks;
  return { ...hunk, start, count: hunk.count === 0 ? 0 : Math.max(newEnd - start, 0) };
}

/** The hunk that holds the line, or whose removed lines stood just above it. */
export function hunkOn(hunks: readonly LiveHunk[], line: number): LiveHunk | undefined {
  return hunks.find(({ start, count }) => start <= line && line < start + Math.max(count, 1));
}

/** It goes round at either end of the file. */
export function hunkBeside(
  hunks: readonly LiveHunk[],
  line: number,
  direction: "next" | "previous",
): LiveHunk | undefined {
  const here = hunkOn(hunks, line);
  return direction === "next"
    ? (hunks.find(({ start }) => start > line) ?? hunks[0])
    : (hunks.findLast((hunk) => hunk.start < line && hunk !== here) ?? hunks.at(-1));
}
