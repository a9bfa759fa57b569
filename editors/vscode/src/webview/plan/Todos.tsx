/** The agent's checklist, folded to its current item. */

import { useState } from "preact/hooks";

import { Icon } from "../controls/Icon";
import { Twisty } from "../controls/Twisty";
import { todos } from "../state";

const LOOKS = {
  pending: { icon: "circle-large", as: "pending" },
  in_progress: { icon: "record", as: "running" },
  completed: { icon: "pass-filled", as: "done" },
};

export function Todos() {
  const [open, setOpen] = useState(false);
  if (todos.value.length === 0) {
    return null;
  }
  const done = todos.value.filter(({ status }) => status === "completed").length;
  const current = todos.value.find(({ status }) => status === "in_progress");
  return (
    <section class="rail todos" aria-label="Todos">
      <div class="rail-heading">
        <Twisty open={open} onToggle={setOpen}>
          <strong>Todos</strong>
          <span>{`${done} of ${todos.value.length}`}</span>
          {!open && <span class="excerpt">{current?.content}</span>}
        </Twisty>
      </div>
      {open && (
        <ul class="rail-list">
          {todos.value.map(({ content, status }) => (
            <li class={`step ${LOOKS[status].as}`}>
              <Icon name={LOOKS[status].icon} label={LOOKS[status].as} />
              <span class="step-label grow">{content}</span>
            </li>
          ))}
        </ul>
      )}
    </section>
  );
}
