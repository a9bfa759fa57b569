/** The two forms that a step of the rail opens: its editor, and the warning before its removal. */

import { useRef } from "preact/hooks";

import type { PlanEdit, Step } from "../../generated/protocol";
import { planKey } from "../../shared/unsentKeys";
import { useAutoFocus } from "../focus";
import { chatId, planVersion } from "../state";
import { type Kept, kept } from "../unsent";
import { editPlan } from "./editPlan";

interface FormProps {
  step: Step;
  onClose: () => void;
}

interface StepEdit {
  readonly label: string;
  readonly target: string;
}

/** What is typed in a step's editor. It is undefined while the editor is closed. */
export function editOf(step: Step): Kept<StepEdit | undefined> {
  return kept<StepEdit | undefined>(() => planKey(chatId.value, `step/${step.id}`), undefined);
}

export function StepEditor({ step }: { step: Step }) {
  const edit = editOf(step);
  const { label = "", target = "" } = edit.value ?? {};
  const onClose = () => (edit.value = undefined);
  const seenVersion = useRef(planVersion.peek());
  const firstField = useAutoFocus<HTMLInputElement>();

  async function save(): Promise<void> {
    const edits: PlanEdit[] = [];
    if (label.trim() !== step.label) {
      edits.push({ type: "reword", step: step.id, label: label.trim() });
    }
    if (target.trim() !== (step.target ?? "")) {
      edits.push({
        type: "retarget",
        step: step.id,
        ...(target.trim() && { target: target.trim() }),
      });
    }
    if (edits.length === 0 || (await editPlan(edits, seenVersion.current))) {
      onClose();
    }
    // After a refusal the user has been told of the newer plan, and may send the edit again.
    seenVersion.current = planVersion.peek();
  }

  function onKeyDown({ key, isComposing }: KeyboardEvent): void {
    if (key === "Escape") {
      onClose();
    } else if (key === "Enter" && !isComposing) {
      void save();
    }
  }

  return (
    <div class="step-form grow" onKeyDown={onKeyDown}>
      <input
        ref={firstField}
        class="field"
        aria-label="Label"
        value={label}
        onFocus={({ currentTarget }) => currentTarget.select()}
        onInput={({ currentTarget }) => (edit.value = { label: currentTarget.value, target })}
      />
      <label class="step-target">
        <span class="step-effect">{step.tool}</span>
        <input
          class="field"
          aria-label="Target"
          placeholder="Any target"
          value={target}
          onInput={({ currentTarget }) => (edit.value = { label, target: currentTarget.value })}
        />
      </label>
      <span class="muted">Enter saves, Esc cancels</span>
    </div>
  );
}

export function RemovalWarning({ step, onClose }: FormProps) {
  const keep = useAutoFocus<HTMLButtonElement>();

  async function remove(): Promise<void> {
    await editPlan([{ type: "remove", step: step.id }]);
    onClose();
  }

  return (
    <div
      class="step-form"
      role="alertdialog"
      aria-label={step.removalWarning}
      onKeyDown={({ key }) => key === "Escape" && onClose()}
    >
      <span class="tone-warning">{step.removalWarning}</span>
      <div class="actions">
        <button class="button danger" onClick={() => void remove()}>
          Remove
        </button>
        <button ref={keep} class="button" onClick={onClose}>
          Keep
        </button>
      </div>
    </div>
  );
}
