/** The plan of the turn, live. While the turn runs, its steps can be edited here. */

import { useState } from "preact/hooks";

import { planKey } from "../../shared/unsentKeys";
import { IconButton } from "../controls/buttons";
import { Icon } from "../controls/Icon";
import { LineEditor } from "../controls/LineEditor";
import { Twisty } from "../controls/Twisty";
import { act } from "../host";
import { busy, chatId, pauseRequested, phase, status, steps } from "../state";
import { kept } from "../unsent";
import { editPlan } from "./editPlan";
import { StepView } from "./StepView";

const newStep = kept<string | undefined>(() => planKey(chatId.value, "newStep"), undefined);

export function PlanRail() {
  // A fold that the user chose lasts until a turn starts or ends.
  const [fold, setFold] = useState<{ open: boolean; busy: boolean } | undefined>(undefined);
  const paused = phase.value === "paused";
  const hasDocument = status.value?.planUri !== undefined;
  const editable = busy.value && !status.value?.readOnly;
  const fewest = busy.value ? 1 : 2;
  if (steps.value.length < fewest && !hasDocument) {
    return null;
  }

  const open = fold?.busy === busy.value ? fold.open : busy.value;
  const counted = steps.value.filter((step) => !["removed", "skipped"].includes(step.status));
  const done = counted.filter((step) => step.status === "done").length;
  const current = counted.find((step) => step.status === "running");
  const chat = { chatId: chatId.value };

  async function editAsText(): Promise<void> {
    const isPause = busy.value;
    pauseRequested.value = (await act("host/editPlanAsText", chat)) && isPause;
  }

  return (
    <section class="rail plan" aria-label="Plan">
      <div class="rail-heading">
        <Twisty open={open} onToggle={(wanted) => setFold({ open: wanted, busy: busy.value })}>
          <strong>Plan</strong>
          {counted.length > 0 && <span>{`${done} of ${counted.length}`}</span>}
          {!open && <span class="excerpt">{current?.label}</span>}
        </Twisty>
        {editable && open && (
          <IconButton icon="add" label="Add a step" onClick={() => (newStep.value ??= "")} />
        )}
        {(editable || hasDocument) && (
          <button class="link" onClick={() => void editAsText()}>
            Edit as text
          </button>
        )}
      </div>
      {open && (
        <ol class="rail-list">
          {steps.value.map((step) => (
            <StepView key={step.id} step={step} editable={editable} />
          ))}
          {newStep.value !== undefined && editable && (
            <li class="step">
              <Icon name="add" />
              <LineEditor
                label="New step"
                placeholder="Run the tests :: Bash pytest"
                typed={newStep.value}
                onType={(text) => (newStep.value = text)}
                onSave={(text) => editPlan([{ type: "add", text }])}
                onClose={() => (newStep.value = undefined)}
              />
            </li>
          )}
        </ol>
      )}
      {paused && (
        <div class="paused">
          <Icon name="debug-pause" />
          <span class="grow">Paused</span>
          <button class="button primary" onClick={() => void act("zengine/plan/resume", chat)}>
            Resume
          </button>
        </div>
      )}
    </section>
  );
}
