/** Highlighted code with a copy button. */

import highlighter from "highlight.js/lib/common";
import { useMemo } from "preact/hooks";

import { CopyButton } from "../controls/buttons";

/** Longer code is shown plain, since highlighting it would hold up a frame. */
const LONGEST_HIGHLIGHTED = 12_000;

export function CodeBlock({ code, language }: { code: string; language?: string | undefined }) {
  return (
    <div class="code-block">
      <pre>
        <Highlighted code={code} language={language?.trim().split(/[\s:]/)[0]} />
      </pre>
      <CopyButton text={code} label="Copy code" />
    </div>
  );
}

export function Highlighted({ code, language }: { code: string; language: string | undefined }) {
  return useMemo(() => {
    if (!language || !highlighter.getLanguage(language) || code.length > LONGEST_HIGHLIGHTED) {
      return <code>{code}</code>;
    }
    // The one place where the panel sets HTML. highlight.js escapes the code, and adds only spans.
    const { value } = highlighter.highlight(code, { language, ignoreIllegals: true });
    return <code dangerouslySetInnerHTML={{ __html: value }} />;
  }, [code, language]);
}
