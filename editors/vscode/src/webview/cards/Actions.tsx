/** The buttons of a card. */

import { useState } from "preact/hooks";

import type { Action } from "../../generated/protocol";

interface ActionsProps {
  actions: readonly Action[];
  /** The first action cannot be chosen yet. */
  incomplete?: boolean;
  onChoose: (action: Action, text: string | undefined) => Promise<unknown>;
}

export function Actions({ actions, incomplete, onChoose }: ActionsProps) {
  const [note, setNote] = useState("");
  const [sending, setSending] = useState(false);
  const withNote = actions.find((action) => action.textPrompt !== undefined);
  if (actions.length === 0) {
    return null;
  }

  async function choose(action: Action): Promise<void> {
    if (sending || (incomplete && action === actions[0])) {
      return;
    }
    setSending(true);
    const text = action.textPrompt === undefined ? "" : note.trim();
    await onChoose(action, text || undefined);
    setSending(false);
  }

  return (
    <div class="actions">
      {actions.map((action, index) => (
        <button
          key={action.id}
          class={`button ${action.style}`}
          data-key={action.key}
          aria-keyshortcuts={action.key}
          aria-disabled={sending || (incomplete && index === 0)}
          onClick={() => void choose(action)}
        >
          <span class="wording">
            {action.label}
            {action.detail && <span class="detail">{action.detail}</span>}
          </span>
          {action.key && <kbd aria-hidden>{action.key}</kbd>}
        </button>
      ))}
      {withNote && (
        <input
          class="field note"
          type="text"
          aria-label={withNote.textPrompt}
          placeholder={withNote.textPrompt}
          title={`Enter chooses “${withNote.label}” with this text`}
          value={note}
          onInput={({ currentTarget }) => setNote(currentTarget.value)}
          onKeyDown={({ key, isComposing }) => {
            if (key === "Enter" && !isComposing && note.trim()) {
              void choose(withNote);
            }
          }}
        />
      )}
    </div>
  );
}
