import { useState } from "preact/hooks";

import { useAutoFocus } from "../focus";

interface LineEditorProps {
  label: string;
  initial?: string;
  placeholder?: string;
  savesUnchanged?: boolean;
  /** Resolves to false when it was refused, which keeps the text for another try. */
  onSave: (text: string) => Promise<boolean>;
  onClose: () => void;
}

/** Text edited in place: Enter saves it and Esc leaves it. */
export function LineEditor(props: LineEditorProps) {
  const { label, initial = "", placeholder, savesUnchanged, onSave, onClose } = props;
  const [text, setText] = useState(initial);
  const field = useAutoFocus<HTMLTextAreaElement>();

  async function onKeyDown(event: KeyboardEvent): Promise<void> {
    event.stopPropagation();
    if (event.key === "Escape") {
      onClose();
    } else if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
      event.preventDefault();
      const trimmed = text.trim();
      if (!trimmed || (trimmed === initial && !savesUnchanged) || (await onSave(trimmed))) {
        onClose();
      }
    }
  }

  return (
    <textarea
      ref={field}
      class="field grow"
      rows={1}
      aria-label={label}
      placeholder={placeholder}
      value={text}
      onFocus={({ currentTarget }) => currentTarget.select()}
      onInput={({ currentTarget }) => setText(currentTarget.value)}
      onKeyDown={(event) => void onKeyDown(event)}
    />
  );
}
