/** What the extension and its panel say to each other. */

import type {
  CardDiffParams,
  ChangeReview,
  ChatEvent,
  ChatParams,
  ChoicesParams,
  ClientRequests,
  Compose,
  DecideReview,
  DocumentParams,
  EditorContext,
  Empty,
  FileAttachment,
  FileLink,
  OpenChat,
  ReviewParams,
} from "../generated/protocol";

/** For this long, a new card takes no click and no key. */
export const FRESH_CARD_MS = 600;

export type ServerState =
  | { readonly kind: "starting" | "running" | "noFolder" }
  | { readonly kind: "missing" | "failed"; readonly reason: string };

export type Page = "chat" | "chats" | "inbox" | "context";
export type PickerName = ChoicesParams["picker"];

/** The extension's commands that a button in the panel may run. */
export type PanelCommand =
  | `zengine.changes.${"keepAll" | "revertAll" | "sendComments" | "close"}`
  | "zengine.chooseServer"
  | "zengine.connectModel"
  | "zengine.restartServer"
  | "zengine.showLog"
  | "workbench.action.files.openFolder"
  | "workbench.trust.manage";

/** Requests of the panel that the extension answers itself. */
export interface HostRequests {
  "host/openChat": OpenChat;
  "host/forkChat": ChatParams;
  "host/deleteChat": ChatParams & { readonly title: string };
  "host/exportChat": ChatParams;
  "host/openFile": DocumentParams & { readonly line?: number | undefined };
  "host/openPath": { readonly path: string; readonly line?: number | undefined };
  "host/openDocument": DocumentParams;
  "host/editPlanAsText": ChatParams;
  "host/reviewDiff": CardDiffParams;
  "host/showChanges": { readonly uri?: string };
  /** A file of a receipt. One that is gone, by its turn or since, opens as that turn's diff. */
  "host/openChanged": ReviewParams & { readonly file: FileLink };
  "host/decide": Pick<DecideReview, "action"> & { readonly id: string };
  "host/copy": { readonly text: string };
  "host/command": { readonly command: PanelCommand };
}

export type PanelRequests = ClientRequests & {
  [Method in keyof HostRequests]: { params: HostRequests[Method]; result: Empty };
};

export interface PanelRequest {
  readonly type: "request";
  readonly id: number;
  readonly method: keyof PanelRequests;
  readonly params: unknown;
}

/** Text that the user has not sent yet. Without a value, it is forgotten. */
export interface Keep {
  readonly type: "keep";
  readonly key: string;
  readonly value: unknown;
}

export type FromPanel =
  | { readonly type: "ready" }
  | { readonly type: "focus"; readonly focused: boolean }
  | Keep
  | PanelRequest;

/** Which hunks of a card's diff the user has kept so far. */
export interface HunkChoice {
  readonly chatId: string;
  readonly cardId: string;
  readonly accepted: number;
  readonly total: number;
}

/** The open review. A revert of all of it spares what was kept. */
export type ChangeList = ChangeReview & { readonly hasKept: boolean };

/** All that the panel draws besides the chat. */
export interface Surroundings {
  readonly server: ServerState;
  readonly restricted: boolean;
  readonly showPet: boolean;
  /** How many things wait for the user in other chats. */
  readonly waitingElsewhere: number;
  /** The lines that are selected in the active editor. */
  readonly selection?: FileAttachment | undefined;
  readonly whereabouts?: EditorContext | undefined;
  readonly hunkChoices: readonly HunkChoice[];
}

export type ToPanel =
  | { readonly type: "surroundings"; readonly surroundings: Surroundings }
  // An `OpenedChat`, as text: VS Code copies a message several times, and a string copies fastest.
  | { readonly type: "chat"; readonly json: string }
  | { readonly type: "events"; readonly events: readonly ChatEvent[] }
  | { readonly type: "cardsChanged" | "jobsChanged" }
  | { readonly type: "unsent"; readonly entries: Readonly<Record<string, unknown>> }
  | { readonly type: "forget"; readonly keys: readonly string[] }
  | { readonly type: "changes"; readonly list: ChangeList | undefined; readonly comments: number }
  | { readonly type: "compose"; readonly compose: Compose }
  | { readonly type: "page"; readonly page: Page; readonly section?: string }
  | { readonly type: "picker"; readonly picker: PickerName }
  | { readonly type: "result"; readonly id: number; readonly result: unknown }
  | { readonly type: "error"; readonly id: number; readonly message: string };
