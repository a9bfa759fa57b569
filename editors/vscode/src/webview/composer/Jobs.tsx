/** The background jobs of all open chats, each with a button that stops it. */

import { useState } from "preact/hooks";

import { IconButton } from "../controls/buttons";
import { Icon } from "../controls/Icon";
import { Twisty } from "../controls/Twisty";
import { act } from "../host";
import { openChat } from "../pages/ChatsPage";
import { chatId as shownId, jobChanges } from "../state";
import { useQuery } from "../useQuery";

const MOST_UNFOLDED = 2;

export function Jobs() {
  const jobs = useQuery("zengine/jobs", {}, jobChanges.value).result?.jobs ?? [];
  const [open, setOpen] = useState(false);
  const folds = jobs.length > MOST_UNFOLDED;
  if (jobs.length === 0) {
    return null;
  }
  return (
    <section class="jobs" aria-label="Running jobs">
      {folds && (
        <Twisty open={open} onToggle={setOpen}>
          {jobs.length} jobs are running
        </Twisty>
      )}
      {(open || !folds) &&
        jobs.map(({ chatId, chatTitle, jobId, title }) => (
          <div key={`${chatId}/${jobId}`} class="job">
            <Icon name="loading" label="Running" />
            <code class="excerpt" title={title}>
              {title}
            </code>
            {chatId !== shownId.value && (
              <button
                class="link excerpt"
                title={`Open the chat “${chatTitle}”`}
                onClick={() => void openChat(chatId)}
              >
                {chatTitle}
              </button>
            )}
            <IconButton
              icon="debug-stop"
              label={`Stop ${title}`}
              onClick={() => act("zengine/chat/stopJob", { chatId, jobId })}
            />
          </div>
        ))}
    </section>
  );
}
