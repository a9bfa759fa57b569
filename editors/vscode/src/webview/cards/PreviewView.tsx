/** What a card or a tool call would do: a diff, a command, or Markdown. */

import { useState } from "preact/hooks";

import type { DiffPreview, Preview } from "../../generated/protocol";
import { CodeBlock, Highlighted } from "../markdown/CodeBlock";
import { Markdown } from "../markdown/Markdown";

const FIRST_LINES = 200;
const LINE_CLASSES: Record<string, string> = {
  "+": "added",
  "-": "removed",
  "@": "range",
  "\\": "range",
};

export function PreviewView({ preview }: { preview: Preview }) {
  switch (preview.type) {
    case "diff":
      return <Diff preview={preview} />;
    case "markdown":
      return <Markdown text={preview.text} />;
    default:
      // A kind of preview from a newer server is shown verbatim too, if it has any text.
      return preview.text ? <CodeBlock code={preview.text} language={preview.language} /> : null;
  }
}

export function DiffCounts({ preview }: { preview: Pick<DiffPreview, "added" | "removed"> }) {
  return (
    <span class="diff-counts">
      <span class="plus">+{preview.added}</span> <span class="minus">−{preview.removed}</span>
    </span>
  );
}

function Diff({ preview }: { preview: DiffPreview }) {
  const [whole, setWhole] = useState(false);
  const all = preview.diff.replace(/\r?\n$/, "").split(/\r?\n/);
  // There may be room for a few lines only, so it begins with the first that changed.
  const firstChange = all.findIndex((line) => line.startsWith("+") || line.startsWith("-"));
  const lines = all.slice(Math.max(firstChange, 0));
  const shown = whole ? lines : lines.slice(0, FIRST_LINES);
  const language = preview.path.split(".").at(-1);
  return (
    <div class="diff" role="group" aria-label={`Changes to ${preview.path}`}>
      {shown.map((line) => {
        const kind = LINE_CLASSES[line.charAt(0)] ?? "context";
        return kind === "range" ? (
          <div class="range">{line}</div>
        ) : (
          <div class={kind}>
            <span class="sign">{line.charAt(0)}</span>
            <Highlighted code={line.slice(1)} language={language} />
          </div>
        );
      })}
      {shown.length < lines.length && (
        <button class="link" onClick={() => setWhole(true)}>
          Show {lines.length - shown.length} more lines
        </button>
      )}
    </div>
  );
}
