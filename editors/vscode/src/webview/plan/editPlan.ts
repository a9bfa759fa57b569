/** Sends the rail's edits, each with the version of the plan that the user saw. */

import type { MoveStep, PlanEdit, Step } from "../../generated/protocol";
import { act } from "../host";
import { chatId, planVersion } from "../state";

export function editPlan(edits: PlanEdit[], version = planVersion.value): Promise<boolean> {
  return act("zengine/plan/edit", { chatId: chatId.value, version, edits });
}

/** Puts a step before another, or last. */
export function move(step: number, before: Step | undefined): MoveStep {
  return { type: "move", step, ...(before && { before: before.id }) };
}

export function isOpen(step: Step): boolean {
  return step.status === "pending" || step.status === "running";
}
