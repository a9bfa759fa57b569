/** The buttons of an item or a row. One that takes text opens a field in their place. */

import { useState } from "preact/hooks";

import type { Action } from "../../generated/protocol";
import { chatKey } from "../../shared/unsentKeys";
import { LineEditor } from "../controls/LineEditor";
import { act } from "../host";
import { chatId } from "../state";
import { kept } from "../unsent";

interface SmallActionsProps {
  /** Of the item or row. */
  id: string;
  actions: readonly Action[];
  /** What the field starts with. */
  text?: string | undefined;
  onChosen?: () => void;
}

interface Writing {
  readonly actionId: string;
  readonly text: string;
}

export function SmallActions({ id, actions, text, onChosen }: SmallActionsProps) {
  const unsent = kept<Writing | undefined>(() => chatKey(chatId.value, `item/${id}`), undefined);
  const writing = actions.find((action) => action.id === unsent.value?.actionId);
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
          typed={unsent.value?.text ?? ""}
          savesUnchanged
          onType={(typed) => (unsent.value = { actionId: writing.id, text: typed })}
          onSave={(written) => choose(writing, written)}
          onClose={() => (unsent.value = undefined)}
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
            action.textPrompt === undefined
              ? void choose(action)
              : (unsent.value = { actionId: action.id, text: text ?? "" })
          }
        >
          {action.label}
        </button>
      ))}
    </div>
  );
}
