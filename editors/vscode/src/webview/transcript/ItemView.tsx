/** One item of the transcript, with its buttons. */

import { useState } from "preact/hooks";

import type { Chip, Item, NoteItem, ReceiptItem, UserItem } from "../../generated/protocol";
import { Actions } from "../cards/Actions";
import { CopyButton } from "../controls/buttons";
import { Icon } from "../controls/Icon";
import { Twisty } from "../controls/Twisty";
import { act } from "../host";
import { Markdown } from "../markdown/Markdown";
import { chatId } from "../state";
import { ToolView } from "./ToolView";

const TONE_ICONS: Record<string, string> = { good: "pass", warning: "warning", error: "error" };
const INCIDENT_ICONS: Record<string, string> = {
  refused: "circle-slash",
  unfinished: "warning",
  error: "error",
};

export function ItemView({ item }: { item: Item }) {
  return (
    <>
      <Body item={item} />
      <Actions
        actions={item.actions}
        onChoose={({ id }, text) =>
          act("zengine/card/resolve", {
            chatId: chatId.value,
            cardId: item.id,
            action: id,
            ...(text !== undefined && { text }),
          })
        }
      />
    </>
  );
}

function Body({ item }: { item: Item }) {
  switch (item.kind) {
    case "user":
      return <User item={item} />;
    case "assistant":
    case "output":
      return (
        <div class={item.kind}>
          <Markdown text={item.text} />
          <CopyButton text={item.text} label="Copy as Markdown" />
        </div>
      );
    case "reasoning":
      return <Reasoning text={item.text} />;
    case "tool":
      return <ToolView item={item} />;
    case "receipt":
      return <Receipt item={item} />;
    case "chip":
      return <ChipView chip={item} />;
    case "divider":
      return <div class="divider">{item.text}</div>;
    default:
      // A notice, or a kind from a newer server, which is shown as one if it has any text.
      return item.text ? <Notice item={item} /> : null;
  }
}

function User({ item }: { item: UserItem }) {
  return (
    <div class="user">
      {item.steering && (
        <div class="caption">
          <Icon name="milestone" /> Steering
        </div>
      )}
      <div class="user-text">{item.text}</div>
      {item.attachments.length > 0 && (
        <div class="chips">
          {item.attachments.map((label) => (
            <span class="chip">
              <Icon name="attach" /> {label}
            </span>
          ))}
        </div>
      )}
    </div>
  );
}

function Reasoning({ text }: { text: string }) {
  const [open, setOpen] = useState(false);
  return (
    <div class="reasoning">
      <Twisty open={open} onToggle={setOpen}>
        <span>Reasoning</span>
        {!open && <span class="excerpt">{text.slice(0, 200).replaceAll("*", "")}</span>}
      </Twisty>
      {open && <Markdown text={text} />}
    </div>
  );
}

function Notice({ item }: { item: NoteItem }) {
  return (
    <div class={`notice ${item.tone}`}>
      <Icon name={TONE_ICONS[item.tone] ?? "info"} />
      <span class="grow">{item.text}</span>
    </div>
  );
}

function ChipView({ chip }: { chip: Chip }) {
  const icon = TONE_ICONS[chip.tone];
  return (
    <span class={`chip ${chip.tone}`} title={chip.tooltip}>
      {icon && <Icon name={icon} />}
      {chip.text}
    </span>
  );
}

function Receipt({ item }: { item: ReceiptItem }) {
  return (
    <div class="receipt" data-outcome={item.outcome}>
      {item.incidents.length > 0 && (
        <ul class="incidents" aria-label="Incidents">
          {item.incidents.map(({ kind, text }) => (
            <li class={kind === "error" ? "notice error" : "notice warning"}>
              <Icon name={INCIDENT_ICONS[kind] ?? "info"} />
              <span class="grow">{text}</span>
            </li>
          ))}
        </ul>
      )}
      {item.files.length > 0 && (
        <div class="chips" role="group" aria-label="Changed files">
          {item.files.map(({ path, uri, line }) => (
            <button class="chip" onClick={() => void act("host/openFile", { uri, line })}>
              <Icon name="diff-single" /> {path}
            </button>
          ))}
        </div>
      )}
      <div class="chips figures">
        {item.chips.map((chip) => (
          <ChipView chip={chip} />
        ))}
      </div>
    </div>
  );
}
