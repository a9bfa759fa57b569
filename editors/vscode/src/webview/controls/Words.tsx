import { codeSpans } from "../../shared/codeSpans";

/** Plain text from the server, with its code spans drawn as code. */
export function Words({ text = "" }: { text: string | undefined }) {
  return (
    <>
      {codeSpans(text).map((span) =>
        span.isCode ? <code class="span">{span.text}</code> : span.text,
      )}
    </>
  );
}
