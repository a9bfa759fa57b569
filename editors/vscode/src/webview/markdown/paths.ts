/** Recognises places in files, such as `src/cart.py:12`, in what a model writes. */

export interface Place {
  readonly path: string;
  readonly line?: number;
}

const PATH = String.raw`(?:[A-Za-z]:[\\/])?[\p{L}\p{N}_@./\\-]{0,255}\.[A-Za-z]\w{0,9}`;
const LINE = String.raw`(?::|#L)(\d+)(?:[:-]L?\d+)?`;
const WHOLE = new RegExp(`^(${PATH})(?:${LINE})?$`, "u");
const IN_PROSE = new RegExp(String.raw`(?<![\p{L}\p{N}_@./\\:-])(${PATH})${LINE}`, "gu");

/** The place that a link's target names. */
export function placeOf(text: string): Place | undefined {
  const [, path, line] = WHOLE.exec(text) ?? [];
  if (path === undefined) {
    return undefined;
  }
  return line === undefined ? { path } : { path, line: Number(line) };
}

/** The place that a code span names. `cart.total` has the shape of a file, so more is needed. */
export function placeInCode(code: string): Place | undefined {
  const place = placeOf(code);
  return place && (place.line !== undefined || place.path.includes("/")) ? place : undefined;
}

/** Prose, cut so that each `path:line` is a piece of its own. */
export function splitAtPlaces(prose: string): { text: string; place?: Place }[] {
  const pieces = [];
  let end = 0;
  for (const match of prose.matchAll(IN_PROSE)) {
    const [text, path = "", line] = match;
    pieces.push({ text: prose.slice(end, match.index) });
    pieces.push({ text, place: { path, line: Number(line) } });
    end = match.index + text.length;
  }
  return [...pieces, { text: prose.slice(end) }];
}
