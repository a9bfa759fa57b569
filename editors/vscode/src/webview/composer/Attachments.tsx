/** What goes along with the message: the editor's file or selection, added files, pasted images. */

import type { Attachment, FileAttachment, ImageAttachment } from "../../generated/protocol";
import { IconButton } from "../controls/buttons";
import { Icon } from "../controls/Icon";
import { failure } from "../host";
import { attach, attachments, editorContext, includeContext } from "./draft";

const IMAGE_TYPES: readonly ImageAttachment["mediaType"][] = [
  "image/png",
  "image/jpeg",
  "image/gif",
  "image/webp",
];

export function Attachments() {
  const context = editorContext.value;
  if (!context && attachments.value.length === 0) {
    return null;
  }
  return (
    <div class="chips attachments">
      {context && (
        <button
          class="chip context"
          aria-pressed={context.included}
          title={
            context.included ? "Sent with your message. Click to leave it out" : "Click to attach"
          }
          onClick={() => includeContext(!context.included)}
        >
          <Icon name={context.included ? "attach" : "add"} /> {describe(context.attachment)}
        </button>
      )}
      {attachments.value.map((attachment) => (
        <Attached attachment={attachment} />
      ))}
    </div>
  );
}

export function pasteImages(event: ClipboardEvent): void {
  const files = [...(event.clipboardData?.files ?? [])];
  // Office programs put a picture of copied text beside the text itself.
  if (files.length === 0 || event.clipboardData?.types.includes("text/rtf")) {
    return;
  }
  event.preventDefault();
  for (const file of files) {
    const mediaType = IMAGE_TYPES.find((type) => type === file.type);
    if (mediaType) {
      const reader = new FileReader();
      reader.onload = () => {
        const address = reader.result as string;
        attach([{ type: "image", mediaType, data: address.slice(address.indexOf(",") + 1) }]);
      };
      reader.readAsDataURL(file);
    } else {
      failure.value = `${file.name} is not a PNG, JPEG, GIF or WebP image. Name other files with @.`;
    }
  }
}

function Attached({ attachment }: { attachment: Attachment }) {
  const label = attachment.type === "file" ? describe(attachment) : "Image";
  return (
    <span class="chip">
      {attachment.type === "image" ? (
        <img alt="" src={`data:${attachment.mediaType};base64,${attachment.data}`} />
      ) : (
        <Icon name="attach" />
      )}
      {label}
      <IconButton
        icon="close"
        label={`Remove ${label}`}
        onClick={() => (attachments.value = attachments.value.filter((one) => one !== attachment))}
      />
    </span>
  );
}

function describe({ uri, startLine, endLine }: FileAttachment): string {
  const name = decodeURIComponent(uri.slice(uri.lastIndexOf("/") + 1));
  if (startLine === undefined) {
    return name;
  }
  return (endLine ?? startLine) === startLine
    ? `${name}:${startLine}`
    : `${name}:${startLine}-${String(endLine)}`;
}
