/** A list of choices that is steered from a text field, as VS Code's own suggestions are. */

import { useLayoutEffect, useRef } from "preact/hooks";

import { Icon } from "./Icon";

export interface MenuRow {
  readonly label: string;
  readonly detail?: string | undefined;
  readonly current?: boolean;
}

interface MenuProps<Row> {
  id: string;
  label: string;
  rows: readonly Row[];
  active: number;
  onChoose: (row: Row) => void;
}

export function Menu<Row extends MenuRow>({ id, label, rows, active, onChoose }: MenuProps<Row>) {
  const list = useRef<HTMLUListElement>(null);
  useLayoutEffect(() => {
    list.current?.children[active]?.scrollIntoView({ block: "nearest" });
  }, [active, rows.length]);

  return (
    <ul ref={list} id={id} class="menu" role="listbox" aria-label={label}>
      {rows.map((row, index) => (
        <li
          id={`${id}-${index}`}
          role="option"
          aria-selected={index === active}
          // The field keeps the keyboard.
          onMouseDown={(event) => event.preventDefault()}
          onClick={() => onChoose(row)}
        >
          <span class="menu-label">{row.label}</span>
          {row.current && <Icon name="check" label="Current" />}
          {row.detail && <span class="menu-detail">{row.detail}</span>}
        </li>
      ))}
    </ul>
  );
}

/** The row that an arrow key moves to. Undefined for any other key. */
export function rowAfterKey(key: string, active: number, count: number): number | undefined {
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  return step === undefined || count === 0 ? undefined : (active + step + count) % count;
}
