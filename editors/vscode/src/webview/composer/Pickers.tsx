/** The pickers for mode, model and effort. Their rows, and any warning, come from the server. */

import { useState } from "preact/hooks";

import type { Choice, Mode, SetEffort } from "../../generated/protocol";
import type { PickerName } from "../../shared/messages";
import { Icon } from "../controls/Icon";
import { Menu, rowAfterKey } from "../controls/Menu";
import { Words } from "../controls/Words";
import { focusComposer, useAutoFocus } from "../focus";
import { act } from "../host";
import { chatId, openPicker, status } from "../state";
import { useQuery } from "../useQuery";

const TITLES = { mode: "Mode", model: "Model", effort: "Effort" };

export function Pickers() {
  const { mode, modeLabel, model, effort } = status.value ?? {};
  const labels = { mode: modeLabel, model: model ?? "No model", effort: effort ?? "auto" };
  return (
    <div
      class="pickers"
      onFocusOut={({ currentTarget }) => {
        // The keyboard may be on its way to another element in here.
        setTimeout(() => {
          if (!currentTarget.matches(":focus-within")) {
            openPicker.value = undefined;
          }
        });
      }}
    >
      {(["mode", "effort", "model"] as const).map((name) => (
        <button
          class={`picker ${name} ${name === "mode" && mode === "bypass" ? "tone-warning" : ""}`}
          title={`${TITLES[name]}: ${labels[name] ?? ""}`}
          aria-label={`${TITLES[name]}: ${labels[name] ?? ""}`}
          aria-haspopup="listbox"
          aria-expanded={openPicker.value === name}
          onClick={() => (openPicker.value = openPicker.value === name ? undefined : name)}
        >
          {name === "effort" && <Icon name="dashboard" />}
          <span class="excerpt">{labels[name]}</span>
          <Icon name="chevron-down" />
        </button>
      ))}
      {openPicker.value && <Picker key={openPicker.value} name={openPicker.value} />}
    </div>
  );
}

function Picker({ name }: { name: PickerName }) {
  const { result, error } = useQuery("zengine/chat/choices", {
    chatId: chatId.value,
    picker: name,
  });
  const [filter, setFilter] = useState("");
  const [moved, setMoved] = useState<number | undefined>(undefined);
  const [unconfirmed, setUnconfirmed] = useState<Choice | undefined>(undefined);
  const field = useAutoFocus<HTMLInputElement>();
  const rows = rowsFor(name, result?.choices ?? [], filter.trim());
  const current = filter ? 0 : rows.findIndex((row) => row.current);
  const active = moved ?? Math.max(current, 0);

  function choose(choice: Choice): void {
    if (choice.confirm === undefined) {
      apply(name, choice.id);
    } else {
      setUnconfirmed(choice);
    }
  }

  function onKeyDown(event: KeyboardEvent): void {
    const next = rowAfterKey(event.key, active, rows.length);
    const row = rows[active];
    if (next !== undefined) {
      event.preventDefault();
      setMoved(next);
    } else if (event.key === "Enter" && row) {
      event.preventDefault();
      choose(row);
    }
  }

  return (
    <div class="popup" tabIndex={-1} onKeyDown={({ key }) => key === "Escape" && close()}>
      {unconfirmed ? (
        <Confirmation choice={unconfirmed} onConfirm={() => apply(name, unconfirmed.id)} />
      ) : (
        <>
          <Menu id="choices" label={TITLES[name]} rows={rows} active={active} onChoose={choose} />
          {rows.length === 0 && <p class="muted">{error ?? (result ? "No match" : "Loading…")}</p>}
          <input
            ref={field}
            class="field"
            role="combobox"
            aria-expanded
            aria-label={TITLES[name]}
            aria-controls="choices"
            aria-activedescendant={`choices-${active}`}
            placeholder={name === "model" ? "Search, or type a model's name" : "Search"}
            value={filter}
            onInput={({ currentTarget }) => {
              setFilter(currentTarget.value);
              setMoved(undefined);
            }}
            onKeyDown={onKeyDown}
          />
        </>
      )}
    </div>
  );
}

function Confirmation({ choice, onConfirm }: { choice: Choice; onConfirm: () => void }) {
  const cancel = useAutoFocus<HTMLButtonElement>();
  return (
    <div class="confirmation" role="alertdialog" aria-label={choice.label}>
      <div class="notice warning">
        <Icon name="warning" />
        <span class="grow">
          <Words text={choice.confirm} />
        </span>
      </div>
      <div class="actions">
        <button class="button danger" onClick={onConfirm}>
          Use {choice.label}
        </button>
        <button ref={cancel} class="button" onClick={close}>
          Cancel
        </button>
      </div>
    </div>
  );
}

function rowsFor(name: PickerName, choices: readonly Choice[], filter: string) {
  const rows = choices
    .filter(({ label }) => label.toLowerCase().includes(filter.toLowerCase()))
    .map((choice) => ({ ...choice, detail: choice.description }));
  // A provider may serve models that it does not list.
  if (name === "model" && filter && !rows.some(({ id }) => id === filter)) {
    rows.push({ id: filter, label: filter, detail: "Use this name", current: false });
  }
  return rows;
}

function apply(name: PickerName, id: string): void {
  const chat = { chatId: chatId.value };
  close();
  switch (name) {
    case "mode":
      void act("zengine/chat/setMode", { ...chat, mode: id as Mode });
      break;
    case "model":
      void act("zengine/chat/setModel", { ...chat, model: id });
      break;
    case "effort":
      void act("zengine/chat/setEffort", { ...chat, effort: id as SetEffort["effort"] });
      break;
  }
}

function close(): void {
  openPicker.value = undefined;
  focusComposer();
}
