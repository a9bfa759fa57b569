/** Parses Markdown into top-level blocks, so that a stream redraws only its last one. */

import markdownIt, { type Token } from "markdown-it";

export interface Block {
  readonly source: string;
  readonly tokens: readonly Token[];
}

const parser = markdownIt({ html: false, linkify: true });
// Otherwise `setup.py` and `README.md` are taken for web sites.
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false });

export function parseBlocks(text: string): Block[] {
  const lines = text.split(/\r\n?|\n/);
  const blocks: Block[] = [];
  let tokens: Token[] = [];
  for (const token of parser.parse(text, {})) {
    tokens.push(token);
    if (token.level === 0 && token.nesting !== 1) {
      const [start, end] = tokens[0]?.map ?? [];
      blocks.push({ source: lines.slice(start, end).join("\n"), tokens });
      tokens = [];
    }
  }
  return blocks;
}
