/** The files of the open review, above the composer, with what can be done to all of them. */

import { useState } from "preact/hooks";

import type { ReviewFile } from "../../generated/protocol";
import { DiffCounts } from "../cards/PreviewView";
import { CommandButton, IconButton } from "../controls/buttons";
import { Icon } from "../controls/Icon";
import { Twisty } from "../controls/Twisty";
import { Words } from "../controls/Words";
import { act } from "../host";
import { changeList, unsentComments } from "../state";

const STATUS_ICONS = { added: "diff-added", modified: "diff-modified", deleted: "diff-removed" };

export function ChangesBar() {
  const [open, setOpen] = useState(true);
  const comments = unsentComments.value;
  const send = comments > 0 && (
    <CommandButton
      command="zengine.changes.sendComments"
      label={comments === 1 ? "Send 1 comment" : `Send ${comments} comments`}
    />
  );
  if (!changeList.value) {
    return send ? <div class="unsent">{send}</div> : null;
  }
  const { title, summary, notes, files, hasKept } = changeList.value;
  return (
    <section class="changes" aria-label="Changes">
      <div class="changes-heading">
        <Twisty open={open} onToggle={setOpen}>
          <strong>{summary}</strong>
          <span class="excerpt" title={title}>
            {title}
          </span>
        </Twisty>
        <IconButton
          icon="diff-multiple"
          label="Show all changes"
          onClick={() => act("host/showChanges", {})}
        />
        <IconButton
          icon="close"
          label="Close the review"
          onClick={() => act("host/command", { command: "zengine.changes.close" })}
        />
      </div>
      {notes.map((note) => (
        <p class="notice warning">
          <Icon name="warning" />{" "}
          <span class="grow">
            <Words text={note} />
          </span>
        </p>
      ))}
      {open && (
        <ul>
          {files.map((file) => (
            <FileRow key={file.uri} file={file} />
          ))}
        </ul>
      )}
      <div class="actions">
        {send}
        <CommandButton
          secondary={comments > 0}
          command="zengine.changes.keepAll"
          label="Keep all"
        />
        <CommandButton
          secondary
          command="zengine.changes.revertAll"
          label={hasKept ? "Revert the rest" : "Revert all"}
        />
      </div>
    </section>
  );
}

function FileRow({ file }: { file: ReviewFile }) {
  const { id, uri, path, status, note, kept } = file;
  return (
    <li class={`changed-file ${status}`} aria-label={path}>
      <button class="twisty" title={path} onClick={() => void act("host/showChanges", { uri })}>
        <Icon name={STATUS_ICONS[status]} label={status} />
        <span class="path">{path}</span>
        {file.added + file.removed > 0 && <DiffCounts preview={file} />}
      </button>
      {kept ? (
        <span class="kept">Kept</span>
      ) : (
        <IconButton
          icon="check"
          label={`Keep ${path}`}
          onClick={() => act("host/decide", { action: "keep", id })}
        />
      )}
      <IconButton
        icon="discard"
        label={`Revert ${path}`}
        onClick={() => act("host/decide", { action: "revert", id })}
      />
      {note && (
        <p class="muted">
          <Words text={note} />
        </p>
      )}
    </li>
  );
}
