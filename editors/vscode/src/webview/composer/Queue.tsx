/** Steering that has not reached the model yet, as pills that can be edited or removed. */

import { useLayoutEffect } from "preact/hooks";

import type { QueuedMessage } from "../../generated/protocol";
import { chatKey } from "../../shared/unsentKeys";
import { IconButton } from "../controls/buttons";
import { Icon } from "../controls/Icon";
import { LineEditor } from "../controls/LineEditor";
import { returnToComposer } from "../focus";
import { act } from "../host";
import { chatId, queue } from "../state";
import { kept } from "../unsent";
import { addToDraft } from "./draft";

interface PillEdit {
  readonly message: QueuedMessage;
  readonly text: string;
}

/** The server holds this message back for as long as it is edited. */
const editing = kept<PillEdit | undefined>(() => chatKey(chatId.value, "pill"), undefined);

export function Queue() {
  const edit = editing.value;
  const isOrphaned = edit !== undefined && !queue.value.some(({ id }) => id === edit.message.id);
  // It had been delivered already, or the server started again. The new words are not lost.
  useLayoutEffect(() => {
    if (isOrphaned) {
      editing.value = undefined;
      addToDraft(edit.text === edit.message.text ? "" : edit.text);
      returnToComposer();
    }
  }, [isOrphaned]);

  if (queue.value.length === 0) {
    return null;
  }
  return (
    <ul class="queue" aria-label="Queued messages">
      {queue.value.map((message) => (
        <Pill key={message.id} message={message} />
      ))}
    </ul>
  );
}

function Pill({ message }: { message: QueuedMessage }) {
  const edit = editing.value;
  const chat = { chatId: chatId.value };

  function replaceWith(...replacements: QueuedMessage[]): Promise<boolean> {
    return act("zengine/chat/editQueue", {
      ...chat,
      queue: queue.value.flatMap((other) => (other.id === message.id ? replacements : [other])),
    });
  }

  function begin(): void {
    editing.value = { message, text: message.text };
    void act("zengine/chat/holdQueued", { ...chat, messageId: message.id });
  }

  async function save(text: string): Promise<boolean> {
    // The pill may be delivered before the answer comes, and must not look orphaned then.
    editing.value = undefined;
    returnToComposer();
    const saved = await replaceWith({ ...message, text });
    if (!saved) {
      editing.value = { message, text };
    }
    return saved;
  }

  function abandon(): void {
    if (editing.value) {
      editing.value = undefined;
      returnToComposer();
      void act("zengine/chat/holdQueued", chat);
    }
  }

  return (
    <li class="pill">
      <Icon name="milestone" label="Queued" />
      {edit?.message.id === message.id ? (
        <LineEditor
          label="Queued message"
          initial={message.text}
          typed={edit.text}
          onType={(text) => (editing.value = { message, text })}
          onSave={save}
          onClose={abandon}
        />
      ) : (
        <>
          <span class="excerpt" title={message.text}>
            {message.text}
          </span>
          <IconButton
            icon="edit"
            label="Edit queued message"
            disabled={edit !== undefined}
            onClick={begin}
          />
          <IconButton
            icon="close"
            label="Remove queued message"
            disabled={edit !== undefined}
            onClick={() => replaceWith()}
          />
        </>
      )}
    </li>
  );
}
