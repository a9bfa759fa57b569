/** Steering that has not reached the model yet, as pills that can be edited or removed. */

import { useState } from "preact/hooks";

import type { QueuedMessage } from "../../generated/protocol";
import { IconButton } from "../controls/buttons";
import { Icon } from "../controls/Icon";
import { LineEditor } from "../controls/LineEditor";
import { focusComposer } from "../focus";
import { act } from "../host";
import { chatId, queue } from "../state";

export function Queue() {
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
  const [editing, setEditing] = useState(false);

  function replaceWith(...replacements: QueuedMessage[]): Promise<boolean> {
    return act("zengine/chat/editQueue", {
      chatId: chatId.value,
      queue: queue.value.flatMap((other) => (other.id === message.id ? replacements : [other])),
    });
  }

  return (
    <li class="pill">
      <Icon name="milestone" label="Queued" />
      {editing ? (
        <LineEditor
          label="Queued message"
          initial={message.text}
          onSave={(text) => replaceWith({ ...message, text })}
          onClose={() => {
            setEditing(false);
            focusComposer();
          }}
        />
      ) : (
        <>
          <span class="excerpt" title={message.text}>
            {message.text}
          </span>
          <IconButton icon="edit" label="Edit queued message" onClick={() => setEditing(true)} />
          <IconButton icon="close" label="Remove queued message" onClick={() => replaceWith()} />
        </>
      )}
    </li>
  );
}
