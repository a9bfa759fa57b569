/** Where the user writes: the text, its attachments, and the controls around it. */

import { useRef } from "preact/hooks";

import { IconButton } from "../controls/buttons";
import { Menu } from "../controls/Menu";
import { focusCard } from "../focus";
import { act } from "../host";
import { busy, cards, chatId, pauseRequested, phase } from "../state";
import { Attachments, pasteImages } from "./Attachments";
import { draft, hasMessage, history, send } from "./draft";
import { type Intent, intentOf } from "./keys";
import { Meter } from "./Meter";
import { Pickers } from "./Pickers";
import { useCompletions } from "./useCompletions";

const INTERRUPT_KEYS = navigator.userAgent.includes("Mac") ? "⌘Enter" : "Ctrl+Enter";

/** A second Esc can come before the server has answered the first. */
let pauseOnItsWay = false;

const PERFORM: Record<Intent, () => unknown> = {
  submit: () => send("zengine/chat/submit"),
  interrupt: () => send("zengine/chat/interrupt"),
  cancel: () => act("zengine/chat/cancel", { chatId: chatId.value }),
  // A card never takes the keyboard by itself, since its keys would catch what is being typed.
  goToCard: focusCard,
  pause: async () => {
    pauseOnItsWay = true;
    pauseRequested.value = await act("zengine/plan/pause", { chatId: chatId.value });
    pauseOnItsWay = false;
  },
};

export function Composer() {
  const field = useRef<HTMLTextAreaElement>(null);
  const completions = useCompletions(() => field.current);
  const hasText = hasMessage();
  const pausing = pauseRequested.value || phase.value === "paused";
  const listed = completions.rows.length > 0;

  function onKeyDown(event: KeyboardEvent): void {
    if (event.isComposing) {
      return;
    }
    if (completions.onKeyDown(event) || browseHistory(event)) {
      event.preventDefault();
      return;
    }
    const intent = intentOf(event, {
      hasText,
      busy: busy.value,
      pausing: pausing || pauseOnItsWay,
    });
    if (intent) {
      event.preventDefault();
      completions.close();
      if (!event.repeat) {
        PERFORM[intent]();
      }
    }
  }

  return (
    <div class="composer">
      <div class="composer-box">
        {listed && (
          <div class="popup">
            <Menu
              id="completions"
              label="Completions"
              rows={completions.rows}
              active={completions.active}
              onChoose={completions.accept}
            />
          </div>
        )}
        <Attachments />
        <textarea
          ref={field}
          rows={1}
          aria-label="Message"
          aria-controls={listed ? "completions" : undefined}
          aria-activedescendant={listed ? `completions-${completions.active}` : undefined}
          placeholder={placeholder()}
          value={draft.value}
          onInput={({ currentTarget }) => {
            draft.value = currentTarget.value;
            void completions.update();
          }}
          onKeyDown={onKeyDown}
          onPaste={pasteImages}
          onBlur={completions.close}
          onClick={completions.close}
        />
        <div class="toolbar">
          <Pickers />
          {busy.value && <IconButton icon="stop-circle" label="Stop" onClick={PERFORM.cancel} />}
          {(hasText || !busy.value) && (
            <IconButton
              icon="send"
              label={busy.value ? "Steer" : "Send"}
              disabled={!hasText}
              onClick={PERFORM.submit}
            />
          )}
        </div>
      </div>
      <div class="footer">
        <Hint hasText={hasText} pausing={pausing} />
        <Meter />
      </div>
    </div>
  );
}

function Hint({ hasText, pausing }: { hasText: boolean; pausing: boolean }) {
  if (!busy.value) {
    return <span class="hint">{hasText && "Shift+Enter for a new line"}</span>;
  }
  if (hasText) {
    return (
      <button class="hint" onClick={PERFORM.interrupt}>
        {INTERRUPT_KEYS} interrupts
      </button>
    );
  }
  if (phase.value === "paused") {
    return <span class="hint">Esc cancels</span>;
  }
  return <span class="hint">{pausing ? "Pausing… Esc cancels" : "Esc pauses"}</span>;
}

function placeholder(): string {
  if (cards.value.some((card) => card.waiting)) {
    return "Enter to answer, or type to steer";
  }
  return busy.value ? "Type to steer" : "Ask, or describe a change";
}

/** Up and Down walk through earlier messages, but never away from text that is not one of them. */
function browseHistory(event: KeyboardEvent): boolean {
  const { value, selectionStart } = event.target as HTMLTextAreaElement;
  const entries = [...history(), ""];
  const position = entries.lastIndexOf(value);
  const up = event.key === "ArrowUp" && !value.slice(0, selectionStart).includes("\n");
  const down = event.key === "ArrowDown" && !value.slice(selectionStart).includes("\n");
  const entry = entries[position + (up ? -1 : 1)];
  if (position < 0 || !(up || down) || event.shiftKey || entry === undefined) {
    return false;
  }
  draft.value = entry;
  return true;
}
