/** The message that is being written. It is kept through refusals, restarts and reloads. */

import { computed, effect, signal } from "@preact/signals";

import type { Attachment, Compose } from "../../generated/protocol";
import { act, recall, remember } from "../host";
import { chatId, surroundings } from "../state";

const HISTORY_LENGTH = 100;

export const draft = signal(recall().draft ?? "");
export const attachments = signal<readonly Attachment[]>([]);
effect(() => remember({ draft: draft.value }));

/** The user's choice about one file or selection. It lapses when the editor shows another. */
const contextChoice = signal<{ about: string; included: boolean } | undefined>(undefined);

/** A selection goes along unless it is turned off. A whole file goes only when it is turned on. */
export const editorContext = computed(() => {
  const attachment = surroundings.value.editorContext;
  if (!attachment || attachments.value.some((other) => same(other, attachment))) {
    return undefined;
  }
  const choice = contextChoice.value;
  const chosen = choice?.about === identify(attachment) ? choice.included : undefined;
  return { attachment, included: chosen ?? attachment.startLine !== undefined };
});

export function includeContext(included: boolean): void {
  const attachment = surroundings.value.editorContext;
  contextChoice.value = attachment && { about: identify(attachment), included };
}

export function attach(added: readonly Attachment[]): void {
  const kept = attachments.value.filter((old) => !added.some((other) => same(old, other)));
  attachments.value = [...kept, ...added];
}

export async function send(
  method: "zengine/chat/submit" | "zengine/chat/interrupt",
): Promise<void> {
  const text = draft.value.trim();
  const attached = attachments.value;
  const context = editorContext.value?.included ? [editorContext.value.attachment] : [];
  if (!text) {
    return;
  }
  // Cleared at once, so that a second Enter sends nothing and the next message can be begun.
  draft.value = "";
  attachments.value = [];
  if (await act(method, { chatId: chatId.value, text, attachments: [...context, ...attached] })) {
    includeContext(false);
    const earlier = history().filter((entry) => entry !== text);
    remember({ history: [...earlier, text].slice(-HISTORY_LENGTH) });
  } else {
    draft.value = joined(text, draft.value);
    attach(attached);
  }
}

/** Takes a message from a code action, without losing what the user had typed. */
export async function compose({ text, attachments: added, send }: Compose): Promise<void> {
  const message = { chatId: chatId.value, text, attachments: added };
  if (!(send && chatId.value && (await act("zengine/chat/submit", message)))) {
    draft.value = joined(draft.value, text);
    attach(added);
  }
}

/** What was sent before, the latest last. */
export function history(): readonly string[] {
  return recall().history ?? [];
}

function joined(first: string, second: string): string {
  return [first, second].filter(Boolean).join("\n");
}

function same(one: Attachment, other: Attachment): boolean {
  return identify(one) === identify(other);
}

function identify(attachment: Attachment): string {
  return attachment.type === "file"
    ? [attachment.uri, attachment.startLine, attachment.endLine].join(" ")
    : attachment.data;
}
