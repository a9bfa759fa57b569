/** One item of the transcript, with its buttons. */

import { useState } from "preact/hooks";

import type {
  Chip,
  FileLink,
  Item,
  NoteItem,
  ReceiptItem,
  UserItem,
} from "../../generated/protocol";
import { quoted } from "../../shared/codeSpans";
import { SmallActions } from "../cards/SmallActions";
import { CopyButton } from "../controls/buttons";
import { Icon } from "../controls/Icon";
import { Twisty } from "../controls/Twisty";
import { Words } from "../controls/Words";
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
      <SmallActions
        id={item.id}
        actions={item.actions}
        text={item.kind === "user" ? item.text : undefined}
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
      return <NoteChip item={item} />;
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
      <span class="grow">
        <Words text={item.text} />
      </span>
    </div>
  );
}

/** With `onClick`, its tooltip can be had without a pointer too. */
function ChipView({ chip, onClick }: { chip: Chip; onClick?: () => void }) {
  const icon = TONE_ICONS[chip.tone];
  const Tag = chip.tooltip && onClick ? "button" : "span";
  return (
    <Tag class={`chip ${chip.tone}`} title={chip.tooltip && quoted(chip.tooltip)} onClick={onClick}>
      {icon && <Icon name={icon} />}
      <span>
        <Words text={chip.text} />
      </span>
    </Tag>
  );
}

/** Such as the route that a turn took, or the files that were read ahead for it. */
function NoteChip({ item }: { item: NoteItem }) {
  return (
    <span class={`chip badge ${item.tone}`}>
      <Icon name={item.files.length > 0 ? "files" : "sparkle"} />
      <span>
        <Words text={item.text} />
        {item.files.map(({ path, uri, line }) => (
          <button class="link" onClick={() => void act("host/openFile", { uri, line })}>
            {path}
          </button>
        ))}
      </span>
    </span>
  );
}

function openChanged(file: FileLink, turnId: string | undefined) {
  return act("host/openChanged", { chatId: chatId.value, file, ...(turnId && { turnId }) });
}

function Receipt({ item }: { item: ReceiptItem }) {
  const [explained, setExplained] = useState<string | undefined>(undefined);
  return (
    <div class="receipt" data-outcome={item.outcome}>
      {item.incidents.length > 0 && (
        <ul class="incidents" aria-label="Incidents">
          {item.incidents.map(({ kind, text }) => (
            <li class={kind === "error" ? "notice error" : "notice warning"}>
              <Icon name={INCIDENT_ICONS[kind] ?? "info"} />
              <span class="grow">
                <Words text={text} />
              </span>
            </li>
          ))}
        </ul>
      )}
      {item.files.length > 0 && (
        <div class="chips" role="group" aria-label="Changed files">
          {item.files.map((file) => (
            <button
              class={file.deleted ? "chip deleted" : "chip"}
              onClick={() => void openChanged(file, item.turnId)}
            >
              <Icon name={file.deleted ? "diff-removed" : "diff-single"} /> {file.path}
            </button>
          ))}
        </div>
      )}
      <div class="chips figures">
        {item.chips.map((chip) => (
          <ChipView
            chip={chip}
            onClick={() => setExplained(explained === chip.tooltip ? undefined : chip.tooltip)}
          />
        ))}
      </div>
      {explained && (
        <p class="muted explained">
          <Words text={explained} />
        </p>
      )}
    </div>
  );
}
