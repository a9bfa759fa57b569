/** The server's plain text marks code with backticks, which are never shown. */

const CODE_SPAN = /(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)/g;

export interface Span {
  readonly text: string;
  readonly isCode: boolean;
}

export function codeSpans(text: string): Span[] {
  // Each match adds two parts after the words before it: its backticks, and its code.
  return text.split(CODE_SPAN).flatMap((part, index) => {
    const isCode = index % 3 === 2;
    return index % 3 === 1 || !part ? [] : [{ text: isCode ? part.trim() : part, isCode }];
  });
}

/** For places that have one typeface only, such as a tooltip. */
export function quoted(text: string): string {
  return codeSpans(text)
    .map((span) => (span.isCode ? `“${span.text}”` : span.text))
    .join("");
}
