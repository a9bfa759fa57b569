/** One tool call: a line that unfolds, with the tail of its output while it runs. */

import { useState } from "preact/hooks";

import type { ToolItem, ToolStatus } from "../../generated/protocol";
import { quoted } from "../../shared/codeSpans";
import { DiffCounts, PreviewView } from "../cards/PreviewView";
import { IconButton } from "../controls/buttons";
import { Icon } from "../controls/Icon";
import { Words } from "../controls/Words";
import { act } from "../host";
import { CodeBlock } from "../markdown/CodeBlock";

const LIVE_LINES = 8;
const LIVE_CHARACTERS = 2000;
const ICONS: Record<ToolStatus | "running", string> = {
  running: "loading",
  ok: "check",
  error: "error",
  denied: "circle-slash",
  cancelled: "debug-stop",
};

export function ToolView({ item }: { item: ToolItem }) {
  const [open, setOpen] = useState(false);
  const { link, preview, status, text } = item;
  return (
    <div class={`tool ${status}${item.wentBadly ? " went-badly" : ""}`}>
      <div class="tool-line">
        <button class="twisty" aria-expanded={open} onClick={() => setOpen(!open)}>
          {item.wentBadly ? (
            <Icon name="warning" label="ran, and went badly" />
          ) : (
            <Icon name={ICONS[status]} label={status} />
          )}
          <span class="tool-name">{item.label ?? item.tool}</span>
          <span class="tool-title" title={item.title}>
            {item.title}
          </span>
          {preview?.type === "diff" && status === "ok" ? (
            <DiffCounts preview={preview} />
          ) : (
            <span class="summary" title={item.summary && quoted(item.summary)}>
              <Words text={item.summary} />
            </span>
          )}
        </button>
        {link && (
          <IconButton
            icon="go-to-file"
            label={`Open ${link.path}`}
            onClick={() => act("host/openFile", { uri: link.uri, line: link.line })}
          />
        )}
      </div>
      {open && (
        <div class="tool-body">
          {preview && <PreviewView preview={preview} />}
          {text && <CodeBlock code={text.trimEnd()} />}
          {!preview && !text && (
            <span class="muted">
              <Words text={item.summary ?? "No output"} />
            </span>
          )}
        </div>
      )}
      {!open && status === "running" && text && <pre class="live">{tail(text)}</pre>}
    </div>
  );
}

function tail(text: string): string {
  return text.slice(-LIVE_CHARACTERS).trimEnd().split("\n").slice(-LIVE_LINES).join("\n");
}
