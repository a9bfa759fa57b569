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
  Empty,
  FileAttachment,
  OpenChat,
} from "../generated/protocol";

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

export type FromPanel =
  { readonly type: "ready" } | { readonly type: "focus"; readonly focused: boolean } | PanelRequest;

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
  /** The file in the active editor, with the selected lines if there are any. */
  readonly editorContext?: FileAttachment | undefined;
  readonly hunkChoices: readonly HunkChoice[];
}

export type ToPanel =
  | { readonly type: "surroundings"; readonly surroundings: Surroundings }
  // An `OpenedChat`, as text: VS Code copies a message several times, and a string copies fastest.
  | { readonly type: "chat"; readonly json: string }
  | { readonly type: "events"; readonly events: readonly ChatEvent[] }
  | { readonly type: "cardsChanged" }
  | { readonly type: "changes"; readonly list: ChangeList | undefined; readonly comments: number }
  | { readonly type: "compose"; readonly compose: Compose }
  | { readonly type: "page"; readonly page: Page; readonly section?: string }
  | { readonly type: "picker"; readonly picker: PickerName }
  | { readonly type: "result"; readonly id: number; readonly result: unknown }
  | { readonly type: "error"; readonly id: number; readonly message: string };
