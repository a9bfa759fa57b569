/** The buttons of an item or a row. One that takes text opens a field in their place. */

import { useState } from "preact/hooks";

import type { Action } from "../../generated/protocol";
import { LineEditor } from "../controls/LineEditor";
import { act } from "../host";
import { chatId } from "../state";

interface SmallActionsProps {
  /** Of the item or row. */
  id: string;
  actions: readonly Action[];
  /** What the field starts with. */
  text?: string | undefined;
  onChosen?: () => void;
}

export function SmallActions({ id, actions, text, onChosen }: SmallActionsProps) {
  const [writing, setWriting] = useState<Action | undefined>(undefined);
  const [sending, setSending] = useState(false);

  async function choose(action: Action, written?: string): Promise<boolean> {
    if (sending) {
      return false;
    }
    setSending(true);
    const done = await act("zengine/card/resolve", {
      chatId: chatId.value,
      cardId: id,
      action: action.id,
      ...(written !== undefined && { text: written }),
    });
    setSending(false);
    onChosen?.();
    return done;
  }

  if (writing) {
    return (
      <div class="writing">
        <LineEditor
          label={writing.textPrompt ?? writing.label}
          placeholder={writing.textPrompt ?? ""}
          initial={text ?? ""}
          savesUnchanged
          onSave={(written) => choose(writing, written)}
          onClose={() => setWriting(undefined)}
        />
        <span class="muted">{writing.detail} Enter sends, Esc cancels.</span>
      </div>
    );
  }
  return actions.length === 0 ? null : (
    <div class="small-actions">
      {actions.map((action) => (
        <button
          key={action.id}
          class={action.style}
          title={action.detail}
          aria-current={action.style === "primary"}
          onClick={() =>
            action.textPrompt === undefined ? void choose(action) : setWriting(action)
          }
        >
          {action.label}
        </button>
      ))}
    </div>
  );
}
