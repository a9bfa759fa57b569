/** The buttons of a card. Those that are seldom wanted are in a menu. */

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

import type { Action } from "../../generated/protocol";
import { Icon } from "../controls/Icon";
import { rowAfterKey } from "../controls/Menu";
import type { Kept } from "../unsent";

interface ActionsProps {
  actions: readonly Action[];
  note: Kept<string>;
  /** The card is too new for any action to be chosen. */
  fresh: boolean;
  /** The details of the buttons that are in view go below them, so that they fit one row. */
  compact: boolean;
  /** The first action cannot be chosen yet. */
  incomplete: boolean;
  onChoose: (action: Action, text: string | undefined) => Promise<unknown>;
}

export function Actions({ actions, note, fresh, compact, incomplete, onChoose }: ActionsProps) {
  const [sending, setSending] = useState(false);
  const withNote = actions.find((action) => action.textPrompt !== undefined);
  if (actions.length === 0) {
    return null;
  }
  const isBarred = (action: Action) => fresh || sending || (incomplete && action === actions[0]);

  async function choose(action: Action): Promise<void> {
    if (!isBarred(action)) {
      setSending(true);
      const text = action.textPrompt === undefined ? "" : note.value.trim();
      await onChoose(action, text || undefined);
      setSending(false);
    }
  }

  const button = (action: Action) => (
    <button
      key={action.id}
      class={`button ${action.style}`}
      role={action.inMenu ? "menuitem" : undefined}
      title={action.detail}
      data-key={action.key}
      aria-keyshortcuts={action.key}
      aria-disabled={isBarred(action)}
      // The second click of a double click was aimed at the card before this one.
      onClick={({ detail }) => detail < 2 && void choose(action)}
    >
      <span class="wording">
        {action.label}
        {action.detail && (action.inMenu || !compact) && (
          <span class="detail">{action.detail}</span>
        )}
      </span>
      {action.key && <kbd aria-hidden>{action.key}</kbd>}
    </button>
  );
  const inView = actions.filter((action) => !action.inMenu);
  const inMenu = actions.filter((action) => action.inMenu);
  const last = inView.at(-1);
  const noted = withNote?.needsText ? withNote : last;
  const withField = (action: Action) => (
    <div class="declining with-note">
      {button(action)}
      {withNote && (
        <input
          class="field note"
          type="text"
          aria-label={withNote.textPrompt}
          placeholder={withNote.textPrompt}
          title={`Enter chooses “${withNote.label}” with this text`}
          value={note.value}
          onInput={({ currentTarget }) => (note.value = currentTarget.value)}
          onKeyDown={({ key, isComposing }) => {
            if (key === "Enter" && !isComposing && note.value.trim()) {
              void choose(withNote);
            }
          }}
        />
      )}
    </div>
  );
  const shown = (action: Action) =>
    withNote && action === noted ? withField(action) : button(action);

  return (
    <div class="actions">
      {inView.slice(0, -1).map(shown)}
      {inMenu.length > 0 && <MoreMenu>{inMenu.map(button)}</MoreMenu>}
      {last &&
        (withNote && last === noted ? (
          withField(last)
        ) : (
          <div class="declining">{button(last)}</div>
        ))}
      {inView.map(
        ({ id, label, detail }) =>
          compact &&
          detail && (
            <p key={id} class="explanation">
              {label}: {detail}.
            </p>
          ),
      )}
    </div>
  );
}

/** Its buttons are there while it is closed too, so that their letters choose them. */
function MoreMenu({ children }: { children: ComponentChildren }) {
  const [open, setOpen] = useState(false);

  function onKeyDown(event: KeyboardEvent): void {
    const buttons = [...(event.currentTarget as HTMLElement).querySelectorAll("button")];
    const at = buttons.indexOf(event.target as HTMLButtonElement);
    const next = rowAfterKey(event.key, at, buttons.length);
    if (open && (next !== undefined || event.key === "Escape")) {
      event.preventDefault();
      event.stopPropagation();
      buttons[next ?? 0]?.focus();
      setOpen(next !== undefined);
    }
  }

  return (
    <div
      class="more"
      onKeyDown={onKeyDown}
      onFocusOut={({ currentTarget, relatedTarget }) =>
        setOpen(open && currentTarget.contains(relatedTarget as Node | null))
      }
    >
      <button
        class="button"
        title="More choices"
        aria-label="More choices"
        aria-haspopup="menu"
        aria-expanded={open}
        onClick={() => setOpen(!open)}
      >
        <Icon name="ellipsis" />
      </button>
      <div class="popup" role="menu" hidden={!open}>
        {children}
      </div>
    </div>
  );
}
