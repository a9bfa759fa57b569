import { useLayoutEffect, useRef, useState } from "preact/hooks";

interface LineEditorProps {
  label: string;
  initial?: string;
  /** What was typed before the field was last drawn. */
  typed?: string;
  placeholder?: string;
  savesUnchanged?: boolean;
  onType?: (text: string) => void;
  /** Resolves to false when it was refused, which keeps the text for another try. */
  onSave: (text: string) => Promise<boolean>;
  onClose: () => void;
}

/** Text edited in place: Enter saves it and Esc leaves it. */
export function LineEditor(props: LineEditorProps) {
  const { label, initial = "", placeholder, savesUnchanged, onType, onSave, onClose } = props;
  const [text, setText] = useState(props.typed ?? initial);
  const field = useRef<HTMLTextAreaElement>(null);
  // One that comes back after a reload leaves the keyboard where it is.
  useLayoutEffect(() => {
    if (document.hasFocus()) {
      field.current?.focus();
      field.current?.setSelectionRange(text === initial ? 0 : text.length, text.length);
    }
  }, []);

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
      onInput={({ currentTarget }) => {
        setText(currentTarget.value);
        onType?.(currentTarget.value);
      }}
      onKeyDown={(event) => void onKeyDown(event)}
    />
  );
}
