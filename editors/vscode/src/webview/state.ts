/** What the panel shows. Each part is its own signal, so that a delta redraws one message only. */

import { computed, signal } from "@preact/signals";

import type { OpenedChat } from "../generated/protocol";
import type { ChangeList, Page, PickerName, Surroundings } from "../shared/messages";

export const chat = signal<OpenedChat | undefined>(undefined);
export const page = signal<Page>("chat");
/** The title of the section that a page of sections opens at. */
export const wantedSection = signal<string | undefined>(undefined);
export const changeList = signal<ChangeList | undefined>(undefined);
export const unsentComments = signal(0);
export const openPicker = signal<PickerName | undefined>(undefined);
/** Rises when a card opens, closes or is answered in any chat. */
export const cardChanges = signal(0);
/** Rises when a job may have started or ended in any chat. */
export const jobChanges = signal(0);
/** The user has asked for a pause that has not been resumed, so the next Esc cancels. */
export const pauseRequested = signal(false);

export const surroundings = signal<Surroundings>({
  server: { kind: "starting" },
  restricted: false,
  showPet: true,
  waitingElsewhere: 0,
  hunkChoices: [],
});

export const chatId = computed(() => chat.value?.chatId ?? "");
export const status = computed(() => chat.value?.snapshot.status);
export const phase = computed(() => status.value?.phase ?? "idle");
export const busy = computed(() => phase.value !== "idle");
export const planVersion = computed(() => chat.value?.snapshot.planVersion ?? 0);
export const items = computed(() => chat.value?.snapshot.items ?? []);
export const cards = computed(() => chat.value?.snapshot.cards ?? []);
export const steps = computed(() => chat.value?.snapshot.steps ?? []);
export const todos = computed(() => chat.value?.snapshot.todos ?? []);
export const queue = computed(() => chat.value?.snapshot.queue ?? []);
