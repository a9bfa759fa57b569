// Generated from `zengine_lsp/protocol` by `python -m scripts.generate`. Do not edit.

export const EVENT_METHOD = "zengine/event";

/** An event with an `item` adds that item to the transcript, or replaces the one with its id. A client that follows this rule draws the items of event types that it has never heard of. */
export type ChatEvent = Envelope & Event;

/** Requests that the client sends. */
export interface ClientRequests {
  /** Open or start a chat. */
  "zengine/chat/open": { params: OpenChat; result: OpenedChat };
  /** A message or a slash command. During a turn, a message is queued as steering. */
  "zengine/chat/submit": { params: Submit; result: Empty };
  /** Stop the turn and start another with this message. */
  "zengine/chat/interrupt": { params: Interrupt; result: Empty };
  /** End the turn. */
  "zengine/chat/cancel": { params: Cancel; result: Empty };
  /** Replace the queue of steering. A message that was already delivered is not sent again. */
  "zengine/chat/editQueue": { params: EditQueue; result: Empty };
  /** Keep a queued message back while the user edits it. One that was delivered is refused. */
  "zengine/chat/holdQueued": { params: HoldQueued; result: Empty };
  /** End a background job. One that has ended meanwhile is left as it is. */
  "zengine/chat/stopJob": { params: StopJob; result: Empty };
  /** Change the permission mode. It applies at once, to a waiting approval too. */
  "zengine/chat/setMode": { params: SetMode; result: Empty };
  /** Use another model of the same provider from the next request on. */
  "zengine/chat/setModel": { params: SetModel; result: Empty };
  /** Set the reasoning effort. */
  "zengine/chat/setEffort": { params: SetEffort; result: Empty };
  /** Give the chat a title. */
  "zengine/chat/rename": { params: Rename; result: Empty };
  /** Answer a card. */
  "zengine/card/resolve": { params: ResolveCard; result: Empty };
  /** Stop at the next step boundary and open the plan document. */
  "zengine/plan/pause": { params: PausePlan; result: Empty };
  /** Apply the plan document and go on. A document with errors is refused, and kept. */
  "zengine/plan/resume": { params: ResumePlan; result: Empty };
  /** Edit the plan of the running turn, paused or not. All edits apply, or none. */
  "zengine/plan/edit": { params: EditPlan; result: Empty };
  /** Go back to before a turn. A file in conflict is left as it is, and a card asks about it. */
  "zengine/chat/rewind": { params: Rewind; result: Empty };
  /** Go back to before a turn, and run this message in the place of the one that began it. */
  "zengine/chat/editMessage": { params: EditMessage; result: Empty };
  /** Get all that a turn or a chat changed. */
  "zengine/review/get": { params: ReviewParams; result: ChangeReview };
  /** Keep or revert hunks, files or everything, and get the review as it then stands. */
  "zengine/review/decide": { params: DecideReview; result: ChangeReview };
  /** Get the chat's undecided hunks in one file, to mark in its buffer. */
  "zengine/review/live": { params: LiveParams; result: LiveFile };
  /** Send comments to the agent as one message. During a turn it steers. */
  "zengine/review/comment": { params: SendComments; result: Empty };
  /** Open a copy of a chat. */
  "zengine/chat/fork": { params: ForkChat; result: OpenedChat };
  /** Cancel a chat's turn and let other windows have it. */
  "zengine/chat/close": { params: ChatParams; result: Empty };
  /** Say that a chat is no longer shown. It goes on working, or is closed if it was never used. */
  "zengine/chat/leave": { params: ChatParams; result: LeftChat };
  /** Delete a chat and its saved output. */
  "zengine/chat/delete": { params: ChatParams; result: Empty };
  /** List or search chats. */
  "zengine/chat/list": { params: ListChats; result: ChatList };
  /** Get a chat as Markdown. */
  "zengine/chat/export": { params: ChatParams; result: ExportedChat };
  /** Complete `/` and `@`. */
  "zengine/chat/complete": { params: CompleteParams; result: Completions };
  /** Get the rows of a picker. */
  "zengine/chat/choices": { params: ChoicesParams; result: Choices };
  /** Get the Context view. */
  "zengine/chat/context": { params: ChatParams; result: View };
  /** Get both sides of an edit. */
  "zengine/card/diff": { params: CardDiffParams; result: CardDiff };
  /** Get the cards of all open chats. */
  "zengine/inbox": { params: Empty; result: Inbox };
  /** Get the running jobs of all open chats. */
  "zengine/jobs": { params: Empty; result: RunningJobs };
  /** Look for a model again, and say how it went. */
  "zengine/setup": { params: Empty; result: Setup };
}

/** Requests that the server sends. */
export interface ServerRequests {
  /** Save a buffer as it is, without formatting it. Refuse if its file has changed meanwhile. */
  "zengine/editor/save": { params: DocumentParams; result: Saved };
  /** Get a file's diagnostics from the editor's other language servers. */
  "zengine/editor/diagnostics": { params: DiagnosticsParams; result: EditorDiagnostics };
  /** Get definitions or references from the editor's other language servers. */
  "zengine/editor/locate": { params: LocateParams; result: EditorLocations };
  /** Take a message from a code action. */
  "zengine/editor/compose": { params: Compose; result: Empty };
  /** Open this review. */
  "zengine/editor/showReview": { params: ReviewParams; result: Empty };
  /** Open this chat, and show it. */
  "zengine/editor/showChat": { params: ChatParams; result: Empty };
}

export type Attachment = FileAttachment | ImageAttachment | TextAttachment;

export type Badge = "verified" | "unverified" | "failed" | "notApplicable";

export type CardKind = "approval" | "lateStep" | "question" | "proposal" | "continue" | "trust" | "suggestion" | "notice" | "rewindTurn" | "rewindScope" | "rewindConflict" | "editorConflict" | "discard";

export type Effort = "low" | "medium" | "high" | "xhigh" | "max";

export type EndReason = "answered" | "user" | "error" | "refusal" | "outputLimit" | "requestLimit" | "costLimit" | "hook" | "stuck" | "closed";

export type Event = TurnStarted | ItemUpdated | ItemRemoved | Delta | PlanUpdated | PlanPaused | PlanResumed | ToolStarted | ToolFinished | CardOpened | CardClosed | Noted | QueueChanged | TodosUpdated | StatusChanged | Outdated | TurnFinished;

export type Item = UserItem | TextItem | ToolItem | NoteItem | ReceiptItem;

export type Mode = "default" | "acceptEdits" | "auto" | "plan" | "bypass";

export type Outcome = "completed" | "failed" | "stopped" | "cancelled" | "interrupted";

export type Phase = "idle" | "working" | "waiting" | "paused";

export type Picker = "mode" | "model" | "effort";

export type PlanEdit = AddStep | RewordStep | RetargetStep | MoveStep | SkipStep | RemoveStep | RestoreStep;

export type Preview = DiffPreview | CodePreview | MarkdownPreview;

export type RewindScope = "code" | "chat" | "both";

export type StepStatus = "pending" | "running" | "done" | "failed" | "skipped" | "removed";

export type Tone = "neutral" | "good" | "warning" | "error";

export type ToolStatus = "ok" | "error" | "denied" | "cancelled";

export type WorktreeState = "open" | "applied" | "discarded" | "missing";

/** A button. Choosing it sends `zengine/card/resolve` with its id. */
export interface Action {
  readonly id: string;
  readonly label: string;
  /** One character that chooses it from the keyboard, unique on its card. */
  readonly key?: string;
  readonly style: "primary" | "normal" | "danger";
  /** Shown with the label, such as the rule that would be saved. */
  readonly detail?: string;
  /** When present, the user may add text, and this is the placeholder of its field. */
  readonly textPrompt?: string;
  /** The text is no mere note, so ask for it at once. */
  readonly needsText: boolean;
  /** It is seldom wanted, so it goes in a menu beside the other buttons. */
  readonly inMenu: boolean;
}

/** Insert a step. */
export interface AddStep {
  readonly type: "add";
  /** A line of the plan document, such as `Run the tests :: Bash pytest`. */
  readonly text: string;
  /** The id of the step that it goes before. Without one it goes last. */
  readonly before?: number;
}

/** End the turn. */
export interface Cancel {
  readonly chatId: string;
}

/** A request for a decision. Draw it from its fields, whatever its kind. */
export interface Card {
  readonly id: string;
  readonly kind: CardKind;
  readonly title: string;
  /** Plain text under the title: why the user is asked. */
  readonly text?: string;
  /** With a `diff`, `zengine/card/diff` gives both sides and the hunks. */
  readonly preview?: Preview;
  readonly call?: CardCall;
  /** A form. Send its `answers` with the first action. */
  readonly questions: Question[];
  /** A file that the user may edit before answering. Open it beside the code. */
  readonly documentUri?: string;
  /** The first accepts. The last declines. */
  readonly actions: Action[];
  /** Whether the turn waits for it. Other cards are offers, and lapse when a turn starts. */
  readonly waiting: boolean;
}

/** The call that a card asks about. */
export interface CardCall {
  /** That of the item which the call gets once the card is answered. */
  readonly itemId: string;
  readonly tool: string;
  readonly title: string;
}

/** A card was answered or withdrawn. */
export interface CardClosed {
  readonly type: "cardClosed";
  readonly cardId: string;
  /** Absent when it was withdrawn. */
  readonly action?: string;
}

/** Both sides of a proposed edit. */
export interface CardDiff {
  readonly path: string;
  readonly uri: string;
  readonly before: string;
  /** With only the accepted hunks applied. */
  readonly after: string;
  /** All of them, accepted or not, placed in `before` and in this `after`. */
  readonly hunks: Hunk[];
}

/** Names an open card that has a `diff` preview. */
export interface CardDiffParams {
  readonly chatId: string;
  readonly cardId: string;
  /** The hunks that are accepted so far. Without it, all of them. */
  readonly hunks?: number[];
}

/** A card needs drawing. */
export interface CardOpened {
  readonly type: "cardOpened";
  readonly card: Card;
}

/** The changed files, by path. What was reverted is gone from it, and what was kept stays. */
export interface ChangeReview {
  /** It changes whenever a file's id does. */
  readonly id: string;
  readonly title: string;
  /** Such as `2 files, +10 -3`, worded for display. */
  readonly summary: string;
  /** Warnings to show with the summary: what this review cannot cover. */
  readonly notes: string[];
  readonly files: ReviewFile[];
}

/** Chats, the latest first. */
export interface ChatList {
  readonly chats: ChatSummary[];
}

/** Names a chat. */
export interface ChatParams {
  readonly chatId: string;
}

/** A row of the chat list. */
export interface ChatSummary {
  readonly chatId: string;
  readonly title: string;
  /** Seconds since the Unix epoch. */
  readonly updatedAt: number;
  readonly phase: Phase;
  /** That of the latest turn to which one applied. */
  readonly badge?: Badge;
  /** Present for a chat that works in a worktree of its own. */
  readonly branch?: string;
  readonly worktree?: WorktreeState;
  /** The branch, the worktree's state and the badge, worded for display. */
  readonly detail?: string;
}

/** A short label. */
export interface Chip {
  readonly text: string;
  readonly tone: Tone;
  readonly tooltip?: string;
}

/** A row of a picker. */
export interface Choice {
  /** The value for `setMode`, `setModel` or `setEffort`. */
  readonly id: string;
  readonly label: string;
  readonly description?: string;
  readonly current: boolean;
  /** A warning that the user must accept before this is chosen. */
  readonly confirm?: string;
}

/** The rows of a picker. */
export interface Choices {
  readonly choices: Choice[];
}

/** Names a picker. */
export interface ChoicesParams {
  readonly chatId: string;
  readonly picker: Picker;
}

/** Text to show whole and verbatim, such as a command. */
export interface CodePreview {
  readonly type: "code";
  readonly text: string;
  readonly language?: string;
}

/** A message that is being typed. */
export interface CompleteParams {
  readonly chatId: string;
  /** All of it up to the cursor. */
  readonly text: string;
}

/** A slash command, an argument of one, or an `@` file or symbol. */
export interface Completion {
  readonly label: string;
  readonly detail?: string;
  readonly insert: string;
}

/** Ways to go on, the best first. */
export interface Completions {
  /** The end of `text` that a completion's `insert` takes the place of. */
  readonly replace: string;
  readonly completions: Completion[];
}

/** A message from a code action. Show the panel and put it in the current chat. */
export interface Compose {
  readonly text: string;
  readonly attachments: Attachment[];
  /** Submit it at once. Otherwise leave it in the composer for the user to finish. */
  readonly send: boolean;
}

/** Keep or revert changes. If any id is stale, it is refused and nothing is changed. */
export interface DecideReview {
  readonly chatId: string;
  /** Without one, the whole chat. */
  readonly turnId?: string;
  readonly action: "keep" | "revert";
  /** Of hunks, of files, or of the review. What was kept is reverted only by its own id. */
  readonly ids: string[];
}

/** Text to append to an item's `text`: the answer, the reasoning, or a tool's live output. */
export interface Delta {
  readonly type: "textDelta" | "reasoningDelta" | "outputDelta";
  readonly itemId: string;
  readonly text: string;
}

/** Asks what the editor's other language servers say of a file. */
export interface DiagnosticsParams {
  readonly uri: string;
  /** The file has just changed: wait up to this long for them to publish again. */
  readonly waitMs: number;
}

/** A change to one file. */
export interface DiffPreview {
  readonly type: "diff";
  /** For display: relative to the workspace where it can be. */
  readonly path: string;
  readonly uri: string;
  /** Unified hunks, from the first `@@` line on. */
  readonly diff: string;
  readonly added: number;
  readonly removed: number;
}

/** Names a file. */
export interface DocumentParams {
  readonly uri: string;
}

/** Go back to before a turn, and run this message in the place of the one that began it. */
export interface EditMessage {
  readonly chatId: string;
  readonly turnId: string;
  readonly text: string;
  readonly attachments?: Attachment[];
  readonly scope?: "chat" | "both";
}

/** Edit the plan of the running turn, paused or not. All edits apply, or none. */
export interface EditPlan {
  readonly chatId: string;
  /** From the `planUpdated` that the user saw. A stale one is refused. */
  readonly version: number;
  readonly edits: PlanEdit[];
}

/** Replace the queue of steering. A message that was already delivered is not sent again. */
export interface EditQueue {
  readonly chatId: string;
  readonly queue: QueuedMessage[];
}

/** Where the user is. Only names are sent on, and only those that the `Read` rules allow. */
export interface EditorContext {
  /** The file that was last in use. */
  readonly uri?: string;
  /** The cursor's, counted from 1. */
  readonly line?: number;
  /** The open files, the latest used first. */
  readonly openUris?: string[];
}

/** A problem in a file. */
export interface EditorDiagnostic {
  /** Counted from 1. */
  readonly line: number;
  readonly severity: "error" | "warning" | "information" | "hint";
  readonly message: string;
  readonly source?: string;
}

/** All problems in a file. */
export interface EditorDiagnostics {
  readonly diagnostics?: EditorDiagnostic[];
}

/** A line of a file. */
export interface EditorLocation {
  readonly uri: string;
  /** Counted from 1. */
  readonly line: number;
}

/** Where a symbol is defined or used. */
export interface EditorLocations {
  readonly locations?: EditorLocation[];
}

/** No fields. */
export type Empty = Record<string, never>;

/** The fields that `zengine/event` carries beside those of its event. */
export interface Envelope {
  readonly chatId: string;
  /** Rises with each event of a chat. It skips numbers where deltas were merged. */
  readonly seq: number;
}

/** A transcript as Markdown. */
export interface ExportedChat {
  readonly fileName: string;
  readonly markdown: string;
}

/** A file, or some lines of it. The server reads the text, from the buffer if one is open. */
export interface FileAttachment {
  readonly type: "file";
  readonly uri: string;
  /** Counted from 1. */
  readonly startLine?: number;
  /** Included. */
  readonly endLine?: number;
  /** The text as the client has it, to send instead. A rule that denies the file still holds. */
  readonly text?: string;
}

/** A place in a file. */
export interface FileLink {
  /** For display: relative to the workspace where it can be. */
  readonly path: string;
  readonly uri: string;
  /** Counted from 1. */
  readonly line?: number;
  /** The file is gone. Open it in the review of its item's turn, and not in an editor. */
  readonly deleted: boolean;
}

/** Which chat to copy, and how much of it. Files are left as they are. */
export interface ForkChat {
  readonly chatId: string;
  /** The copy ends before this turn. Without one, it holds the whole chat. */
  readonly turnId?: string;
}

/** Keep a queued message back while the user edits it. One that was delivered is refused. */
export interface HoldQueued {
  readonly chatId: string;
  /** Without one, nothing is held any more. `zengine/chat/editQueue` ends the hold too. */
  readonly messageId?: string;
}

/** A run of changed lines. Lines count from 0, and either count may be 0. */
export interface Hunk {
  readonly index: number;
  readonly beforeStart: number;
  readonly beforeCount: number;
  readonly afterStart: number;
  readonly afterCount: number;
  readonly accepted: boolean;
}

/** A pasted image. */
export interface ImageAttachment {
  readonly type: "image";
  readonly mediaType: "image/png" | "image/jpeg" | "image/gif" | "image/webp";
  /** Base64. */
  readonly data: string;
}

/** What needs the user, across the open chats, the most pressing first. */
export interface Inbox {
  readonly entries: InboxEntry[];
}

/** A card that is open in some chat. */
export interface InboxEntry {
  readonly chatId: string;
  readonly chatTitle: string;
  readonly card: Card;
}

/** Something that the user should know before relying on a turn. */
export interface Incident {
  readonly text: string;
  readonly kind: "refused" | "unfinished" | "error" | "disclosure";
}

/** The `initializationOptions` of LSP's `initialize`. */
export interface InitializationOptions {
  /** The client draws chats and cards, and answers `zengine/editor/save`. */
  readonly panel?: boolean;
  /** The client answers `zengine/editor/diagnostics` and `zengine/editor/locate`. */
  readonly languageFeatures?: boolean;
  /** The editor does not trust the workspace, so no project is trusted, whatever is stored. */
  readonly restricted?: boolean;
}

/** Stop the turn and start another with this message. */
export interface Interrupt {
  readonly chatId: string;
  readonly text: string;
  readonly attachments?: Attachment[];
  readonly editor?: EditorContext;
}

/** An item was withdrawn, such as the text of a stream that broke. */
export interface ItemRemoved {
  readonly type: "itemRemoved";
  readonly itemId: string;
}

/** An item was added or replaced. */
export interface ItemUpdated {
  readonly type: "itemUpdated";
  readonly item: Item;
}

/** What became of a chat that is no longer shown. */
export interface LeftChat {
  readonly isClosed: boolean;
}

/** A search of this workspace's chats. */
export interface ListChats {
  /** Words that the title or the conversation must all hold. */
  readonly query?: string;
}

/** What to mark in a file's own buffer. Drop it if the buffer has changed since you asked. */
export interface LiveFile {
  readonly hunks: LiveHunk[];
}

/** A change of the agent that is neither kept nor reverted, placed in the file as it is now. */
export interface LiveHunk {
  /** For `zengine/review/decide`, without a `turnId`. Typing elsewhere does not change it. */
  readonly id: string;
  /** Counted from 0. With a `count` of 0, the removed lines stood above this one. */
  readonly start: number;
  readonly count: number;
  /** The lines that it took the place of, without their endings. */
  readonly removed: string[];
}

/** Names a file that is open in the editor. */
export interface LiveParams {
  readonly chatId: string;
  readonly uri: string;
}

/** Asks the editor's other language servers about the symbol at a place. */
export interface LocateParams {
  readonly uri: string;
  readonly kind: "definition" | "references";
  /** Counted from 1. */
  readonly line: number;
  /** The text of that line before the symbol. Its length is the column, in any encoding. */
  readonly prefix: string;
}

/** Markdown from the model. Never render HTML, remote images or command links in it. */
export interface MarkdownPreview {
  readonly type: "markdown";
  readonly text: string;
}

/** Reorder a step. */
export interface MoveStep {
  readonly type: "move";
  readonly step: number;
  /** The id of the step that it goes before. Without one it goes last. */
  readonly before?: number;
}

/** Plain text from the engine: a notice, a chip, or a divider across the transcript. */
export interface NoteItem {
  readonly id: string;
  readonly turnId?: string;
  /** Buttons on the item. Resolve one as a card's, with the item's id as `cardId`. */
  readonly actions: Action[];
  readonly kind: "notice" | "chip" | "divider";
  readonly text: string;
  readonly tone: Tone;
  /** Links to draw after the text, such as the files that were read ahead. */
  readonly files: FileLink[];
}

/** A notice or a chip joined the transcript. */
export interface Noted {
  readonly type: "notice" | "chip";
  readonly text: string;
  readonly item: NoteItem;
}

/** Which chat to open. */
export interface OpenChat {
  /** Without one, a new chat. It is stored once something happens in it. */
  readonly chatId?: string;
  /** Whether the new chat works in a git worktree of its own. */
  readonly worktree?: boolean;
}

/** A chat whose events this client now gets. */
export interface OpenedChat {
  readonly chatId: string;
  readonly snapshot: Snapshot;
}

/** One answer that a question offers. */
export interface Option {
  readonly label: string;
  readonly description?: string;
}

/** Something that the client asks for has changed. Ask again, if it is in sight. */
export interface Outdated {
  /** The first is for `zengine/review/live`, and the second for `zengine/jobs`. */
  readonly type: "changesOutdated" | "jobsOutdated";
}

/** Stop at the next step boundary and open the plan document. */
export interface PausePlan {
  readonly chatId: string;
}

/** The small face in the panel's header and the status line. */
export interface Pet {
  readonly face: string;
  readonly mood: string;
}

/** The plan document is ready to edit, after a pause or `/draft`. Open it beside the code. */
export interface PlanPaused {
  readonly type: "planPaused";
  readonly uri: string;
}

/** The plan document is no longer in use. Close it. */
export interface PlanResumed {
  readonly type: "planResumed";
  readonly uri: string;
}

/** The whole plan, in order. */
export interface PlanUpdated {
  readonly type: "planUpdated";
  readonly steps: Step[];
  /** Send it with `zengine/plan/edit`. It changes with the steps, not with their progress. */
  readonly version: number;
}

/** A hosted provider that a key connects. */
export interface ProviderOffer {
  readonly label: string;
  /** Start the server with the key in this environment variable. */
  readonly keyVariable: string;
}

/** A question with options to choose from, a field to type in, or both. */
export interface Question {
  readonly question: string;
  readonly header?: string;
  readonly options: Option[];
  readonly multiSelect: boolean;
  /** It takes no answer of the user's own. */
  readonly optionsOnly: boolean;
  /** What a typed answer must be. */
  readonly placeholder?: string;
  /** The labels or the text that it starts with. No answer keeps them, and `[""]` clears them. */
  readonly default: string[];
  /** It may be left empty. */
  readonly optional: boolean;
}

/** The whole queue of steering, oldest first. */
export interface QueueChanged {
  readonly type: "queueChanged";
  readonly queue: QueuedMessage[];
}

/** Steering that has not reached the model yet. */
export interface QueuedMessage {
  readonly id: string;
  readonly text: string;
}

/** The end of a turn. */
export interface ReceiptItem {
  readonly id: string;
  readonly turnId?: string;
  /** Buttons on the item. Resolve one as a card's, with the item's id as `cardId`. */
  readonly actions: Action[];
  readonly kind: "receipt";
  readonly outcome: Outcome;
  readonly badge: Badge;
  /** The outcome, badge, time, tokens and cost, worded for display. */
  readonly chips: Chip[];
  /** Why the badge is not Verified, for a client that cannot show the chips' tooltips. */
  readonly warnings: string[];
  /** The files that the turn's edits changed. */
  readonly files: FileLink[];
  readonly incidents: Incident[];
  readonly usage: Usage;
}

/** Remove a step and revoke its effect for the rest of the turn. */
export interface RemoveStep {
  readonly type: "remove";
  readonly step: number;
}

/** Give the chat a title. */
export interface Rename {
  readonly chatId: string;
  readonly title: string;
}

/** Answer a card. */
export interface ResolveCard {
  readonly chatId: string;
  readonly cardId: string;
  readonly action: string;
  /** The note or feedback, for an action with a `textPrompt`. On a form, a typed answer. */
  readonly text?: string;
  /** For each question, the chosen labels and any text of the user's own. */
  readonly answers?: string[][];
  /** The hunks of a diff to apply. Without it, all of them. */
  readonly hunks?: number[];
}

/** Make a skipped, removed or finished step pending again. */
export interface RestoreStep {
  readonly type: "restore";
  readonly step: number;
}

/** Apply the plan document and go on. A document with errors is refused, and kept. */
export interface ResumePlan {
  readonly chatId: string;
}

/** Change what a step may touch. */
export interface RetargetStep {
  readonly type: "retarget";
  readonly step: number;
  readonly target?: string;
}

/** The user's words on some lines of a file in a review. */
export interface ReviewComment {
  readonly uri: string;
  readonly side?: "before" | "after";
  /** Counted from 1. */
  readonly line: number;
  /** Included. */
  readonly endLine?: number;
  readonly text: string;
}

/** A file that still holds changes of the agent. */
export interface ReviewFile {
  /** It changes whenever the hunks do. */
  readonly id: string;
  /** For display: relative to the workspace where it can be. */
  readonly path: string;
  readonly uri: string;
  readonly status: "added" | "modified" | "deleted";
  /** The file as it would be without the agent's changes. The user's own are on both sides. */
  readonly before: string;
  /** The file as it is now, unsaved typing included. */
  readonly after: string;
  /** None for a change that is not one of text. Both sides are then empty, and `note` says why. */
  readonly hunks: ReviewHunk[];
  /** Plain text to show with the path, such as `Binary file` or `Mode 644 to 755`. */
  readonly note?: string;
  readonly added: number;
  readonly removed: number;
  /** All of it was kept. */
  readonly kept: boolean;
}

/** A run of lines that the agent changed. Lines count from 0, and either count may be 0. */
export interface ReviewHunk {
  readonly id: string;
  readonly beforeStart: number;
  readonly beforeCount: number;
  readonly afterStart: number;
  readonly afterCount: number;
  /** The hunk in unified form, from its `@@` line on, without context. */
  readonly diff: string;
  readonly kept: boolean;
}

/** Names a review. */
export interface ReviewParams {
  readonly chatId: string;
  /** Without one, the whole chat. */
  readonly turnId?: string;
}

/** Go back to before a turn. A file in conflict is left as it is, and a card asks about it. */
export interface Rewind {
  readonly chatId: string;
  readonly turnId: string;
  readonly scope: RewindScope;
}

/** Change a step's label. */
export interface RewordStep {
  readonly type: "reword";
  readonly step: number;
  readonly label: string;
}

/** A line of a view. */
export interface Row {
  readonly id: string;
  readonly label: string;
  readonly value?: string;
  /** From 0 to 1, to draw as a bar. */
  readonly share?: number;
  readonly detail?: string;
  /** Resolve one as a card's, with the row's id as `cardId`, and then ask for the view again. */
  readonly actions: Action[];
}

/** A command or a subagent that runs in the background. */
export interface RunningJob {
  readonly chatId: string;
  readonly chatTitle: string;
  readonly jobId: string;
  /** The command, or what the subagent was asked. */
  readonly title: string;
}

/** Those of all open chats. */
export interface RunningJobs {
  readonly jobs: RunningJob[];
}

/** The end of a save. */
export interface Saved {
  readonly saved?: boolean;
}

/** A titled group of rows. */
export interface Section {
  readonly title: string;
  readonly text?: string;
  readonly rows: Row[];
}

/** Send comments to the agent as one message. During a turn it steers. */
export interface SendComments {
  readonly chatId: string;
  /** Without one, the whole chat. */
  readonly turnId?: string;
  readonly comments: ReviewComment[];
  /** Words on the whole review. */
  readonly text?: string;
}

/** Set the reasoning effort. */
export interface SetEffort {
  readonly chatId: string;
  readonly effort: Effort | "auto";
}

/** Change the permission mode. It applies at once, to a waiting approval too. */
export interface SetMode {
  readonly chatId: string;
  readonly mode: Mode;
}

/** Use another model of the same provider from the next request on. */
export interface SetModel {
  readonly chatId: string;
  readonly model: string;
}

/** What a first-run guide needs. */
export interface Setup {
  /** The model that was found. */
  readonly model?: string;
  /** How to connect one, when none was. */
  readonly help?: string;
  readonly providers: ProviderOffer[];
  /** The user's `settings.toml`, which may not exist yet. */
  readonly settingsUri: string;
}

/** Keep a step from running, without revoking its target. */
export interface SkipStep {
  readonly type: "skip";
  readonly step: number;
}

/** A whole chat. Apply the events whose `seq` is greater than this one's. */
export interface Snapshot {
  readonly seq: number;
  readonly status: Status;
  readonly items: Item[];
  readonly cards: Card[];
  readonly steps: Step[];
  readonly planVersion: number;
  readonly todos: Todo[];
  readonly queue: QueuedMessage[];
}

/** Everything around the transcript that changes as a chat runs. */
export interface Status {
  readonly title: string;
  /** `waiting` is for a card. `paused` is for the plan document. */
  readonly phase: Phase;
  /** What is going on, such as `Thinking` or `Retrying in 3 s`. */
  readonly activity?: string;
  readonly mode: Mode;
  readonly modeLabel: string;
  readonly model?: string;
  readonly effort?: Effort;
  readonly contextTokens: number;
  readonly contextWindow?: number;
  /** What the chat has cost, worded for display. */
  readonly cost?: string;
  /** The plan document, while the turn is paused or a draft is pending. */
  readonly planUri?: string;
  /** Another window has the chat. It can be read here, or forked. */
  readonly readOnly: boolean;
  /** Present for a chat that works in a worktree of its own. */
  readonly branch?: string;
  readonly pet: Pet;
}

/** The whole status. */
export interface StatusChanged {
  readonly type: "statusChanged";
  readonly status: Status;
}

/** One step of a turn's plan. */
export interface Step {
  /** Stable for the turn. It is not the step's position. */
  readonly id: number;
  readonly label: string;
  readonly tool: string;
  /** Draw it in the place of `tool`, which is then a name that only a model should see. */
  readonly toolLabel?: string;
  /** A path, a glob or a command prefix. A step without one fits any. */
  readonly target?: string;
  readonly status: StepStatus;
  /** `user` also for a step that the user changed or moved. */
  readonly author: "model" | "user" | "engine";
  /** Why the step failed or was skipped, or what removing it revoked. */
  readonly note?: string;
  /** What the user must confirm before removing this step. */
  readonly removalWarning?: string;
}

/** End a background job. One that has ended meanwhile is left as it is. */
export interface StopJob {
  readonly chatId: string;
  readonly jobId: string;
}

/** A message or a slash command. During a turn, a message is queued as steering. */
export interface Submit {
  readonly chatId: string;
  readonly text: string;
  readonly attachments?: Attachment[];
  readonly editor?: EditorContext;
}

/** Text that is in no file, such as a command's output. It is not the user's own words. */
export interface TextAttachment {
  readonly type: "text";
  readonly name: string;
  readonly text: string;
}

/** Markdown: the model's answer, its reasoning (fold it), or the output of a command. */
export interface TextItem {
  readonly id: string;
  readonly turnId?: string;
  /** Buttons on the item. Resolve one as a card's, with the item's id as `cardId`. */
  readonly actions: Action[];
  readonly kind: "assistant" | "reasoning" | "output";
  readonly text: string;
}

/** An item of the agent's checklist. Todos last across turns and bind nothing. */
export interface Todo {
  readonly content: string;
  readonly status: "pending" | "in_progress" | "completed";
}

/** The whole todo list. */
export interface TodosUpdated {
  readonly type: "todosUpdated";
  readonly todos: Todo[];
}

/** A call got its one result. */
export interface ToolFinished {
  readonly type: "toolFinished";
  readonly tool: string;
  readonly status: ToolStatus;
  readonly item: ToolItem;
}

/** One call of a tool. */
export interface ToolItem {
  readonly id: string;
  readonly turnId?: string;
  /** Buttons on the item. Resolve one as a card's, with the item's id as `cardId`. */
  readonly actions: Action[];
  readonly kind: "tool";
  readonly tool: string;
  /** Draw it in the place of `tool`, which is then a name that only a model should see. */
  readonly label?: string;
  /** What it acts on: a path, a pattern, a command. */
  readonly title: string;
  readonly status: "running" | "ok" | "error" | "denied" | "cancelled";
  /** The result in a few words, such as `12 lines` or `exit 1`. */
  readonly summary?: string;
  /** It was carried out, so its status is `ok`, but to no good end: a command's exit code. */
  readonly wentBadly: boolean;
  /** Its output, as plain text, cut to a size that is fit to show. */
  readonly text: string;
  readonly preview?: Preview;
  readonly link?: FileLink;
  readonly step?: number;
  /** The call changes nothing. */
  readonly onlyReads: boolean;
}

/** A call was let through and began, or is about to be reported as refused. */
export interface ToolStarted {
  readonly type: "toolStarted";
  readonly tool: string;
  readonly item: ToolItem;
}

/** A turn ended. Each `turnStarted` has exactly one. */
export interface TurnFinished {
  readonly type: "turnFinished";
  readonly turnId: string;
  readonly outcome: Outcome;
  readonly reason?: EndReason;
  readonly badge: Badge;
  readonly incidents: Incident[];
  /** The ids of the tests that fail without the turn's change, and pass with it. */
  readonly provenBy: string[];
  readonly item: ReceiptItem;
}

/** A turn began. */
export interface TurnStarted {
  readonly type: "turnStarted";
  readonly turnId: string;
  readonly item: UserItem;
}

/** Tokens and money spent. The three input counts do not overlap. */
export interface Usage {
  readonly inputTokens: number;
  readonly cacheReadTokens: number;
  readonly cacheWriteTokens: number;
  readonly outputTokens: number;
  /** Absent when the model's price is not known. */
  readonly costUsd?: number;
}

/** What the user sent, as plain text. */
export interface UserItem {
  readonly id: string;
  readonly turnId?: string;
  /** Buttons on the item. Resolve one as a card's, with the item's id as `cardId`. */
  readonly actions: Action[];
  readonly kind: "user";
  readonly text: string;
  /** A label for each. */
  readonly attachments: string[];
  readonly steering: boolean;
}

/** A page of sections. */
export interface View {
  readonly sections: Section[];
  /** Set while the page shows progress. If it is still open by then, ask for it again. */
  readonly refreshMs?: number;
}
