/** The small buttons that several parts of the panel share. */

import { useState } from "preact/hooks";

import type { PanelCommand } from "../../shared/messages";
import { act } from "../host";
import { Icon } from "./Icon";

interface IconButtonProps {
  icon: string;
  label: string;
  disabled?: boolean;
  onClick: () => unknown;
}

export function IconButton({ icon, label, disabled, onClick }: IconButtonProps) {
  return (
    <button
      type="button"
      class="icon-button"
      title={label}
      aria-label={label}
      disabled={disabled}
      onClick={onClick}
    >
      <Icon name={icon} />
    </button>
  );
}

const COPIED_MS = 1500;

export function CopyButton({ text, label = "Copy" }: { text: string; label?: string }) {
  const [copied, setCopied] = useState(false);

  async function copy(): Promise<void> {
    setCopied(await act("host/copy", { text }));
    setTimeout(() => setCopied(false), COPIED_MS);
  }

  return (
    <span class="copy">
      <IconButton
        icon={copied ? "check" : "copy"}
        label={copied ? "Copied" : label}
        onClick={copy}
      />
    </span>
  );
}

interface CommandButtonProps {
  command: PanelCommand;
  label: string;
  link?: boolean;
  secondary?: boolean;
}

export function CommandButton({ command, label, link, secondary }: CommandButtonProps) {
  const look = secondary ? "button" : "button primary";
  return (
    <button class={link ? "link" : look} onClick={() => void act("host/command", { command })}>
      {label}
    </button>
  );
}
