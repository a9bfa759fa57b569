---@meta
-- Generated from `zengine_lsp/protocol` by `python -m scripts.generate`. Do not edit.

---@alias zengine.ClientMethod
---| "zengine/chat/open" # zengine.OpenChat -> zengine.OpenedChat
---| "zengine/chat/submit" # zengine.Submit -> zengine.Empty
---| "zengine/chat/interrupt" # zengine.Interrupt -> zengine.Empty
---| "zengine/chat/cancel" # zengine.Cancel -> zengine.Empty
---| "zengine/chat/editQueue" # zengine.EditQueue -> zengine.Empty
---| "zengine/chat/holdQueued" # zengine.HoldQueued -> zengine.Empty
---| "zengine/chat/stopJob" # zengine.StopJob -> zengine.Empty
---| "zengine/chat/setMode" # zengine.SetMode -> zengine.Empty
---| "zengine/chat/setModel" # zengine.SetModel -> zengine.Empty
---| "zengine/chat/setEffort" # zengine.SetEffort -> zengine.Empty
---| "zengine/chat/rename" # zengine.Rename -> zengine.Empty
---| "zengine/card/resolve" # zengine.ResolveCard -> zengine.Empty
---| "zengine/plan/pause" # zengine.PausePlan -> zengine.Empty
---| "zengine/plan/resume" # zengine.ResumePlan -> zengine.Empty
---| "zengine/plan/edit" # zengine.EditPlan -> zengine.Empty
---| "zengine/chat/rewind" # zengine.Rewind -> zengine.Empty
---| "zengine/chat/editMessage" # zengine.EditMessage -> zengine.Empty
---| "zengine/review/get" # zengine.ReviewParams -> zengine.ChangeReview
---| "zengine/review/decide" # zengine.DecideReview -> zengine.ChangeReview
---| "zengine/review/live" # zengine.LiveParams -> zengine.LiveFile
---| "zengine/review/comment" # zengine.SendComments -> zengine.Empty
---| "zengine/chat/fork" # zengine.ForkChat -> zengine.OpenedChat
---| "zengine/chat/close" # zengine.ChatParams -> zengine.Empty
---| "zengine/chat/leave" # zengine.ChatParams -> zengine.LeftChat
---| "zengine/chat/delete" # zengine.ChatParams -> zengine.Empty
---| "zengine/chat/list" # zengine.ListChats -> zengine.ChatList
---| "zengine/chat/export" # zengine.ChatParams -> zengine.ExportedChat
---| "zengine/chat/complete" # zengine.CompleteParams -> zengine.Completions
---| "zengine/chat/choices" # zengine.ChoicesParams -> zengine.Choices
---| "zengine/chat/context" # zengine.ChatParams -> zengine.View
---| "zengine/card/diff" # zengine.CardDiffParams -> zengine.CardDiff
---| "zengine/inbox" # zengine.Empty -> zengine.Inbox
---| "zengine/jobs" # zengine.Empty -> zengine.RunningJobs
---| "zengine/setup" # zengine.Empty -> zengine.Setup

---@alias zengine.ServerMethod
---| "zengine/editor/save" # zengine.DocumentParams -> zengine.Saved
---| "zengine/editor/diagnostics" # zengine.DiagnosticsParams -> zengine.EditorDiagnostics
---| "zengine/editor/locate" # zengine.LocateParams -> zengine.EditorLocations
---| "zengine/editor/compose" # zengine.Compose -> zengine.Empty
---| "zengine/editor/showReview" # zengine.ReviewParams -> zengine.Empty
---| "zengine/editor/showChat" # zengine.ChatParams -> zengine.Empty

---@alias zengine.Attachment zengine.FileAttachment|zengine.ImageAttachment|zengine.TextAttachment

---@alias zengine.Badge "verified"|"unverified"|"failed"|"notApplicable"

---@alias zengine.CardKind "approval"|"lateStep"|"question"|"proposal"|"continue"|"trust"|"suggestion"|"notice"|"rewindTurn"|"rewindScope"|"rewindConflict"|"editorConflict"|"discard"

---@alias zengine.Effort "low"|"medium"|"high"|"xhigh"|"max"

---@alias zengine.EndReason "answered"|"user"|"error"|"refusal"|"outputLimit"|"requestLimit"|"costLimit"|"hook"|"stuck"|"closed"

---@alias zengine.Event zengine.TurnStarted|zengine.ItemUpdated|zengine.ItemRemoved|zengine.Delta|zengine.PlanUpdated|zengine.PlanPaused|zengine.PlanResumed|zengine.ToolStarted|zengine.ToolFinished|zengine.CardOpened|zengine.CardClosed|zengine.Noted|zengine.QueueChanged|zengine.TodosUpdated|zengine.StatusChanged|zengine.Outdated|zengine.TurnFinished

---@alias zengine.Item zengine.UserItem|zengine.TextItem|zengine.ToolItem|zengine.NoteItem|zengine.ReceiptItem

---@alias zengine.Mode "default"|"acceptEdits"|"auto"|"plan"|"bypass"

---@alias zengine.Outcome "completed"|"failed"|"stopped"|"cancelled"|"interrupted"

---@alias zengine.Phase "idle"|"working"|"waiting"|"paused"

---@alias zengine.Picker "mode"|"model"|"effort"

---@alias zengine.PlanEdit zengine.AddStep|zengine.RewordStep|zengine.RetargetStep|zengine.MoveStep|zengine.SkipStep|zengine.RemoveStep|zengine.RestoreStep

---@alias zengine.Preview zengine.DiffPreview|zengine.CodePreview|zengine.MarkdownPreview

---@alias zengine.RewindScope "code"|"chat"|"both"

---@alias zengine.StepStatus "pending"|"running"|"done"|"failed"|"skipped"|"removed"

---@alias zengine.Tone "neutral"|"good"|"warning"|"error"

---@alias zengine.ToolStatus "ok"|"error"|"denied"|"cancelled"

---@alias zengine.WorktreeState "open"|"applied"|"discarded"|"missing"

---A button. Choosing it sends `zengine/card/resolve` with its id.
---@class zengine.Action
---@field id string
---@field label string
---@field key? string # One character that chooses it from the keyboard, unique on its card.
---@field style "primary"|"normal"|"danger"
---@field detail? string # Shown with the label, such as the rule that would be saved.
---@field textPrompt? string # When present, the user may add text, and this is the placeholder of its field.
---@field needsText boolean # The text is no mere note, so ask for it at once.
---@field inMenu boolean # It is seldom wanted, so it goes in a menu beside the other buttons.

---Insert a step.
---@class zengine.AddStep
---@field type "add"
---@field text string # A line of the plan document, such as `Run the tests :: Bash pytest`.
---@field before? integer # The id of the step that it goes before. Without one it goes last.

---End the turn.
---@class zengine.Cancel
---@field chatId string

---A request for a decision. Draw it from its fields, whatever its kind.
---@class zengine.Card
---@field id string
---@field kind zengine.CardKind
---@field title string
---@field text? string # Plain text under the title: why the user is asked.
---@field preview? zengine.Preview # With a `diff`, `zengine/card/diff` gives both sides and the hunks.
---@field call? zengine.CardCall
---@field questions zengine.Question[] # A form. Send its `answers` with the first action.
---@field documentUri? string # A file that the user may edit before answering. Open it beside the code.
---@field actions zengine.Action[] # The first accepts. The last declines.
---@field waiting boolean # Whether the turn waits for it. Other cards are offers, and lapse when a turn starts.

---The call that a card asks about.
---@class zengine.CardCall
---@field itemId string # That of the item which the call gets once the card is answered.
---@field tool string
---@field title string

---A card was answered or withdrawn.
---@class zengine.CardClosed: zengine.Envelope
---@field type "cardClosed"
---@field cardId string
---@field action? string # Absent when it was withdrawn.

---Both sides of a proposed edit.
---@class zengine.CardDiff
---@field path string
---@field uri string
---@field before string
---@field after string # With only the accepted hunks applied.
---@field hunks zengine.Hunk[] # All of them, accepted or not, placed in `before` and in this `after`.

---Names an open card that has a `diff` preview.
---@class zengine.CardDiffParams
---@field chatId string
---@field cardId string
---@field hunks? integer[] # The hunks that are accepted so far. Without it, all of them.

---A card needs drawing.
---@class zengine.CardOpened: zengine.Envelope
---@field type "cardOpened"
---@field card zengine.Card

---The changed files, by path. What was reverted is gone from it, and what was kept stays.
---@class zengine.ChangeReview
---@field id string # It changes whenever a file's id does.
---@field title string
---@field summary string # Such as `2 files, +10 -3`, worded for display.
---@field notes string[] # Warnings to show with the summary: what this review cannot cover.
---@field files zengine.ReviewFile[]

---Chats, the latest first.
---@class zengine.ChatList
---@field chats zengine.ChatSummary[]

---Names a chat.
---@class zengine.ChatParams
---@field chatId string

---A row of the chat list.
---@class zengine.ChatSummary
---@field chatId string
---@field title string
---@field updatedAt number # Seconds since the Unix epoch.
---@field phase zengine.Phase
---@field badge? zengine.Badge # That of the latest turn to which one applied.
---@field branch? string # Present for a chat that works in a worktree of its own.
---@field worktree? zengine.WorktreeState
---@field detail? string # The branch, the worktree's state and the badge, worded for display.

---A short label.
---@class zengine.Chip
---@field text string
---@field tone zengine.Tone
---@field tooltip? string

---A row of a picker.
---@class zengine.Choice
---@field id string # The value for `setMode`, `setModel` or `setEffort`.
---@field label string
---@field description? string
---@field current boolean
---@field confirm? string # A warning that the user must accept before this is chosen.

---The rows of a picker.
---@class zengine.Choices
---@field choices zengine.Choice[]

---Names a picker.
---@class zengine.ChoicesParams
---@field chatId string
---@field picker zengine.Picker

---Text to show whole and verbatim, such as a command.
---@class zengine.CodePreview
---@field type "code"
---@field text string
---@field language? string

---A message that is being typed.
---@class zengine.CompleteParams
---@field chatId string
---@field text string # All of it up to the cursor.

---A slash command, an argument of one, or an `@` file or symbol.
---@class zengine.Completion
---@field label string
---@field detail? string
---@field insert string

---Ways to go on, the best first.
---@class zengine.Completions
---@field replace string # The end of `text` that a completion's `insert` takes the place of.
---@field completions zengine.Completion[]

---A message from a code action. Show the panel and put it in the current chat.
---@class zengine.Compose
---@field text string
---@field attachments zengine.Attachment[]
---@field send boolean # Submit it at once. Otherwise leave it in the composer for the user to finish.

---Keep or revert changes. If any id is stale, it is refused and nothing is changed.
---@class zengine.DecideReview
---@field chatId string
---@field turnId? string # Without one, the whole chat.
---@field action "keep"|"revert"
---@field ids string[] # Of hunks, of files, or of the review. What was kept is reverted only by its own id.

---Text to append to an item's `text`: the answer, the reasoning, or a tool's live output.
---@class zengine.Delta: zengine.Envelope
---@field type "textDelta"|"reasoningDelta"|"outputDelta"
---@field itemId string
---@field text string

---Asks what the editor's other language servers say of a file.
---@class zengine.DiagnosticsParams
---@field uri string
---@field waitMs integer # The file has just changed: wait up to this long for them to publish again.

---A change to one file.
---@class zengine.DiffPreview
---@field type "diff"
---@field path string # For display: relative to the workspace where it can be.
---@field uri string
---@field diff string # Unified hunks, from the first `@@` line on.
---@field added integer
---@field removed integer

---Names a file.
---@class zengine.DocumentParams
---@field uri string

---Go back to before a turn, and run this message in the place of the one that began it.
---@class zengine.EditMessage
---@field chatId string
---@field turnId string
---@field text string
---@field attachments? zengine.Attachment[]
---@field scope? "chat"|"both"

---Edit the plan of the running turn, paused or not. All edits apply, or none.
---@class zengine.EditPlan
---@field chatId string
---@field version integer # From the `planUpdated` that the user saw. A stale one is refused.
---@field edits zengine.PlanEdit[]

---Replace the queue of steering. A message that was already delivered is not sent again.
---@class zengine.EditQueue
---@field chatId string
---@field queue zengine.QueuedMessage[]

---Where the user is. Only names are sent on, and only those that the `Read` rules allow.
---@class zengine.EditorContext
---@field uri? string # The file that was last in use.
---@field line? integer # The cursor's, counted from 1.
---@field openUris? string[] # The open files, the latest used first.

---A problem in a file.
---@class zengine.EditorDiagnostic
---@field line integer # Counted from 1.
---@field severity "error"|"warning"|"information"|"hint"
---@field message string
---@field source? string

---All problems in a file.
---@class zengine.EditorDiagnostics
---@field diagnostics? zengine.EditorDiagnostic[]

---A line of a file.
---@class zengine.EditorLocation
---@field uri string
---@field line integer # Counted from 1.

---Where a symbol is defined or used.
---@class zengine.EditorLocations
---@field locations? zengine.EditorLocation[]

---No fields.
---@class zengine.Empty

---The fields that `zengine/event` carries beside those of its event.
---@class zengine.Envelope
---@field chatId string
---@field seq integer # Rises with each event of a chat. It skips numbers where deltas were merged.

---A transcript as Markdown.
---@class zengine.ExportedChat
---@field fileName string
---@field markdown string

---A file, or some lines of it. The server reads the text, from the buffer if one is open.
---@class zengine.FileAttachment
---@field type "file"
---@field uri string
---@field startLine? integer # Counted from 1.
---@field endLine? integer # Included.
---@field text? string # The text as the client has it, to send instead. A rule that denies the file still holds.

---A place in a file.
---@class zengine.FileLink
---@field path string # For display: relative to the workspace where it can be.
---@field uri string
---@field line? integer # Counted from 1.
---@field deleted boolean # The file is gone. Open it in the review of its item's turn, and not in an editor.

---Which chat to copy, and how much of it. Files are left as they are.
---@class zengine.ForkChat
---@field chatId string
---@field turnId? string # The copy ends before this turn. Without one, it holds the whole chat.

---Keep a queued message back while the user edits it. One that was delivered is refused.
---@class zengine.HoldQueued
---@field chatId string
---@field messageId? string # Without one, nothing is held any more. `zengine/chat/editQueue` ends the hold too.

---A run of changed lines. Lines count from 0, and either count may be 0.
---@class zengine.Hunk
---@field index integer
---@field beforeStart integer
---@field beforeCount integer
---@field afterStart integer
---@field afterCount integer
---@field accepted boolean

---A pasted image.
---@class zengine.ImageAttachment
---@field type "image"
---@field mediaType "image/png"|"image/jpeg"|"image/gif"|"image/webp"
---@field data string # Base64.

---What needs the user, across the open chats, the most pressing first.
---@class zengine.Inbox
---@field entries zengine.InboxEntry[]

---A card that is open in some chat.
---@class zengine.InboxEntry
---@field chatId string
---@field chatTitle string
---@field card zengine.Card

---Something that the user should know before relying on a turn.
---@class zengine.Incident
---@field text string
---@field kind "refused"|"unfinished"|"error"|"disclosure"

---The `initializationOptions` of LSP's `initialize`.
---@class zengine.InitializationOptions
---@field panel? boolean # The client draws chats and cards, and answers `zengine/editor/save`.
---@field languageFeatures? boolean # The client answers `zengine/editor/diagnostics` and `zengine/editor/locate`.
---@field restricted? boolean # The editor does not trust the workspace, so no project is trusted, whatever is stored.

---Stop the turn and start another with this message.
---@class zengine.Interrupt
---@field chatId string
---@field text string
---@field attachments? zengine.Attachment[]
---@field editor? zengine.EditorContext

---An item was withdrawn, such as the text of a stream that broke.
---@class zengine.ItemRemoved: zengine.Envelope
---@field type "itemRemoved"
---@field itemId string

---An item was added or replaced.
---@class zengine.ItemUpdated: zengine.Envelope
---@field type "itemUpdated"
---@field item zengine.Item

---What became of a chat that is no longer shown.
---@class zengine.LeftChat
---@field isClosed boolean

---A search of this workspace's chats.
---@class zengine.ListChats
---@field query? string # Words that the title or the conversation must all hold.

---What to mark in a file's own buffer. Drop it if the buffer has changed since you asked.
---@class zengine.LiveFile
---@field hunks zengine.LiveHunk[]

---A change of the agent that is neither kept nor reverted, placed in the file as it is now.
---@class zengine.LiveHunk
---@field id string # For `zengine/review/decide`, without a `turnId`. Typing elsewhere does not change it.
---@field start integer # Counted from 0. With a `count` of 0, the removed lines stood above this one.
---@field count integer
---@field removed string[] # The lines that it took the place of, without their endings.

---Names a file that is open in the editor.
---@class zengine.LiveParams
---@field chatId string
---@field uri string

---Asks the editor's other language servers about the symbol at a place.
---@class zengine.LocateParams
---@field uri string
---@field kind "definition"|"references"
---@field line integer # Counted from 1.
---@field prefix string # The text of that line before the symbol. Its length is the column, in any encoding.

---Markdown from the model. Never render HTML, remote images or command links in it.
---@class zengine.MarkdownPreview
---@field type "markdown"
---@field text string

---Reorder a step.
---@class zengine.MoveStep
---@field type "move"
---@field step integer
---@field before? integer # The id of the step that it goes before. Without one it goes last.

---Plain text from the engine: a notice, a chip, or a divider across the transcript.
---@class zengine.NoteItem
---@field id string
---@field turnId? string
---@field actions zengine.Action[] # Buttons on the item. Resolve one as a card's, with the item's id as `cardId`.
---@field kind "notice"|"chip"|"divider"
---@field text string
---@field tone zengine.Tone
---@field files zengine.FileLink[] # Links to draw after the text, such as the files that were read ahead.

---A notice or a chip joined the transcript.
---@class zengine.Noted: zengine.Envelope
---@field type "notice"|"chip"
---@field text string
---@field item zengine.NoteItem

---Which chat to open.
---@class zengine.OpenChat
---@field chatId? string # Without one, a new chat. It is stored once something happens in it.
---@field worktree? boolean # Whether the new chat works in a git worktree of its own.

---A chat whose events this client now gets.
---@class zengine.OpenedChat
---@field chatId string
---@field snapshot zengine.Snapshot

---One answer that a question offers.
---@class zengine.Option
---@field label string
---@field description? string

---Something that the client asks for has changed. Ask again, if it is in sight.
---@class zengine.Outdated: zengine.Envelope
---@field type "changesOutdated"|"jobsOutdated" # The first is for `zengine/review/live`, and the second for `zengine/jobs`.

---Stop at the next step boundary and open the plan document.
---@class zengine.PausePlan
---@field chatId string

---The small face in the panel's header and the status line.
---@class zengine.Pet
---@field face string
---@field mood string

---The plan document is ready to edit, after a pause or `/draft`. Open it beside the code.
---@class zengine.PlanPaused: zengine.Envelope
---@field type "planPaused"
---@field uri string

---The plan document is no longer in use. Close it.
---@class zengine.PlanResumed: zengine.Envelope
---@field type "planResumed"
---@field uri string

---The whole plan, in order.
---@class zengine.PlanUpdated: zengine.Envelope
---@field type "planUpdated"
---@field steps zengine.Step[]
---@field version integer # Send it with `zengine/plan/edit`. It changes with the steps, not with their progress.

---A hosted provider that a key connects.
---@class zengine.ProviderOffer
---@field label string
---@field keyVariable string # Start the server with the key in this environment variable.

---A question with options to choose from, a field to type in, or both.
---@class zengine.Question
---@field question string
---@field header? string
---@field options zengine.Option[]
---@field multiSelect boolean
---@field optionsOnly boolean # It takes no answer of the user's own.
---@field placeholder? string # What a typed answer must be.
---@field default string[] # The labels or the text that it starts with. No answer keeps them, and `[""]` clears them.
---@field optional boolean # It may be left empty.

---The whole queue of steering, oldest first.
---@class zengine.QueueChanged: zengine.Envelope
---@field type "queueChanged"
---@field queue zengine.QueuedMessage[]

---Steering that has not reached the model yet.
---@class zengine.QueuedMessage
---@field id string
---@field text string

---The end of a turn.
---@class zengine.ReceiptItem
---@field id string
---@field turnId? string
---@field actions zengine.Action[] # Buttons on the item. Resolve one as a card's, with the item's id as `cardId`.
---@field kind "receipt"
---@field outcome zengine.Outcome
---@field badge zengine.Badge
---@field chips zengine.Chip[] # The outcome, badge, time, tokens and cost, worded for display.
---@field warnings string[] # Why the badge is not Verified, for a client that cannot show the chips' tooltips.
---@field files zengine.FileLink[] # The files that the turn's edits changed.
---@field incidents zengine.Incident[]
---@field usage zengine.Usage

---Remove a step and revoke its effect for the rest of the turn.
---@class zengine.RemoveStep
---@field type "remove"
---@field step integer

---Give the chat a title.
---@class zengine.Rename
---@field chatId string
---@field title string

---Answer a card.
---@class zengine.ResolveCard
---@field chatId string
---@field cardId string
---@field action string
---@field text? string # The note or feedback, for an action with a `textPrompt`. On a form, a typed answer.
---@field answers? string[][] # For each question, the chosen labels and any text of the user's own.
---@field hunks? integer[] # The hunks of a diff to apply. Without it, all of them.

---Make a skipped, removed or finished step pending again.
---@class zengine.RestoreStep
---@field type "restore"
---@field step integer

---Apply the plan document and go on. A document with errors is refused, and kept.
---@class zengine.ResumePlan
---@field chatId string

---Change what a step may touch.
---@class zengine.RetargetStep
---@field type "retarget"
---@field step integer
---@field target? string

---The user's words on some lines of a file in a review.
---@class zengine.ReviewComment
---@field uri string
---@field side? "before"|"after"
---@field line integer # Counted from 1.
---@field endLine? integer # Included.
---@field text string

---A file that still holds changes of the agent.
---@class zengine.ReviewFile
---@field id string # It changes whenever the hunks do.
---@field path string # For display: relative to the workspace where it can be.
---@field uri string
---@field status "added"|"modified"|"deleted"
---@field before string # The file as it would be without the agent's changes. The user's own are on both sides.
---@field after string # The file as it is now, unsaved typing included.
---@field hunks zengine.ReviewHunk[] # None for a change that is not one of text. Both sides are then empty, and `note` says why.
---@field note? string # Plain text to show with the path, such as `Binary file` or `Mode 644 to 755`.
---@field added integer
---@field removed integer
---@field kept boolean # All of it was kept.

---A run of lines that the agent changed. Lines count from 0, and either count may be 0.
---@class zengine.ReviewHunk
---@field id string
---@field beforeStart integer
---@field beforeCount integer
---@field afterStart integer
---@field afterCount integer
---@field diff string # The hunk in unified form, from its `@@` line on, without context.
---@field kept boolean

---Names a review.
---@class zengine.ReviewParams
---@field chatId string
---@field turnId? string # Without one, the whole chat.

---Go back to before a turn. A file in conflict is left as it is, and a card asks about it.
---@class zengine.Rewind
---@field chatId string
---@field turnId string
---@field scope zengine.RewindScope

---Change a step's label.
---@class zengine.RewordStep
---@field type "reword"
---@field step integer
---@field label string

---A line of a view.
---@class zengine.Row
---@field id string
---@field label string
---@field value? string
---@field share? number # From 0 to 1, to draw as a bar.
---@field detail? string
---@field actions zengine.Action[] # Resolve one as a card's, with the row's id as `cardId`, and then ask for the view again.

---A command or a subagent that runs in the background.
---@class zengine.RunningJob
---@field chatId string
---@field chatTitle string
---@field jobId string
---@field title string # The command, or what the subagent was asked.

---Those of all open chats.
---@class zengine.RunningJobs
---@field jobs zengine.RunningJob[]

---The end of a save.
---@class zengine.Saved
---@field saved? boolean

---A titled group of rows.
---@class zengine.Section
---@field title string
---@field text? string
---@field rows zengine.Row[]

---Send comments to the agent as one message. During a turn it steers.
---@class zengine.SendComments
---@field chatId string
---@field turnId? string # Without one, the whole chat.
---@field comments zengine.ReviewComment[]
---@field text? string # Words on the whole review.

---Set the reasoning effort.
---@class zengine.SetEffort
---@field chatId string
---@field effort zengine.Effort|"auto"

---Change the permission mode. It applies at once, to a waiting approval too.
---@class zengine.SetMode
---@field chatId string
---@field mode zengine.Mode

---Use another model of the same provider from the next request on.
---@class zengine.SetModel
---@field chatId string
---@field model string

---What a first-run guide needs.
---@class zengine.Setup
---@field model? string # The model that was found.
---@field help? string # How to connect one, when none was.
---@field providers zengine.ProviderOffer[]
---@field settingsUri string # The user's `settings.toml`, which may not exist yet.

---Keep a step from running, without revoking its target.
---@class zengine.SkipStep
---@field type "skip"
---@field step integer

---A whole chat. Apply the events whose `seq` is greater than this one's.
---@class zengine.Snapshot
---@field seq integer
---@field status zengine.Status
---@field items zengine.Item[]
---@field cards zengine.Card[]
---@field steps zengine.Step[]
---@field planVersion integer
---@field todos zengine.Todo[]
---@field queue zengine.QueuedMessage[]

---Everything around the transcript that changes as a chat runs.
---@class zengine.Status
---@field title string
---@field phase zengine.Phase # `waiting` is for a card. `paused` is for the plan document.
---@field activity? string # What is going on, such as `Thinking` or `Retrying in 3 s`.
---@field mode zengine.Mode
---@field modeLabel string
---@field model? string
---@field effort? zengine.Effort
---@field contextTokens integer
---@field contextWindow? integer
---@field cost? string # What the chat has cost, worded for display.
---@field planUri? string # The plan document, while the turn is paused or a draft is pending.
---@field readOnly boolean # Another window has the chat. It can be read here, or forked.
---@field branch? string # Present for a chat that works in a worktree of its own.
---@field pet zengine.Pet

---The whole status.
---@class zengine.StatusChanged: zengine.Envelope
---@field type "statusChanged"
---@field status zengine.Status

---One step of a turn's plan.
---@class zengine.Step
---@field id integer # Stable for the turn. It is not the step's position.
---@field label string
---@field tool string
---@field toolLabel? string # Draw it in the place of `tool`, which is then a name that only a model should see.
---@field target? string # A path, a glob or a command prefix. A step without one fits any.
---@field status zengine.StepStatus
---@field author "model"|"user"|"engine" # `user` also for a step that the user changed or moved.
---@field note? string # Why the step failed or was skipped, or what removing it revoked.
---@field removalWarning? string # What the user must confirm before removing this step.

---End a background job. One that has ended meanwhile is left as it is.
---@class zengine.StopJob
---@field chatId string
---@field jobId string

---A message or a slash command. During a turn, a message is queued as steering.
---@class zengine.Submit
---@field chatId string
---@field text string
---@field attachments? zengine.Attachment[]
---@field editor? zengine.EditorContext

---Text that is in no file, such as a command's output. It is not the user's own words.
---@class zengine.TextAttachment
---@field type "text"
---@field name string
---@field text string

---Markdown: the model's answer, its reasoning (fold it), or the output of a command.
---@class zengine.TextItem
---@field id string
---@field turnId? string
---@field actions zengine.Action[] # Buttons on the item. Resolve one as a card's, with the item's id as `cardId`.
---@field kind "assistant"|"reasoning"|"output"
---@field text string

---An item of the agent's checklist. Todos last across turns and bind nothing.
---@class zengine.Todo
---@field content string
---@field status "pending"|"in_progress"|"completed"

---The whole todo list.
---@class zengine.TodosUpdated: zengine.Envelope
---@field type "todosUpdated"
---@field todos zengine.Todo[]

---A call got its one result.
---@class zengine.ToolFinished: zengine.Envelope
---@field type "toolFinished"
---@field tool string
---@field status zengine.ToolStatus
---@field item zengine.ToolItem

---One call of a tool.
---@class zengine.ToolItem
---@field id string
---@field turnId? string
---@field actions zengine.Action[] # Buttons on the item. Resolve one as a card's, with the item's id as `cardId`.
---@field kind "tool"
---@field tool string
---@field label? string # Draw it in the place of `tool`, which is then a name that only a model should see.
---@field title string # What it acts on: a path, a pattern, a command.
---@field status "running"|"ok"|"error"|"denied"|"cancelled"
---@field summary? string # The result in a few words, such as `12 lines` or `exit 1`.
---@field wentBadly boolean # It was carried out, so its status is `ok`, but to no good end: a command's exit code.
---@field text string # Its output, as plain text, cut to a size that is fit to show.
---@field preview? zengine.Preview
---@field link? zengine.FileLink
---@field step? integer
---@field onlyReads boolean # The call changes nothing.

---A call was let through and began, or is about to be reported as refused.
---@class zengine.ToolStarted: zengine.Envelope
---@field type "toolStarted"
---@field tool string
---@field item zengine.ToolItem

---A turn ended. Each `turnStarted` has exactly one.
---@class zengine.TurnFinished: zengine.Envelope
---@field type "turnFinished"
---@field turnId string
---@field outcome zengine.Outcome
---@field reason? zengine.EndReason
---@field badge zengine.Badge
---@field incidents zengine.Incident[]
---@field provenBy string[] # The ids of the tests that fail without the turn's change, and pass with it.
---@field item zengine.ReceiptItem

---A turn began.
---@class zengine.TurnStarted: zengine.Envelope
---@field type "turnStarted"
---@field turnId string
---@field item zengine.UserItem

---Tokens and money spent. The three input counts do not overlap.
---@class zengine.Usage
---@field inputTokens integer
---@field cacheReadTokens integer
---@field cacheWriteTokens integer
---@field outputTokens integer
---@field costUsd? number # Absent when the model's price is not known.

---What the user sent, as plain text.
---@class zengine.UserItem
---@field id string
---@field turnId? string
---@field actions zengine.Action[] # Buttons on the item. Resolve one as a card's, with the item's id as `cardId`.
---@field kind "user"
---@field text string
---@field attachments string[] # A label for each.
---@field steering boolean

---A page of sections.
---@class zengine.View
---@field sections zengine.Section[]
---@field refreshMs? integer # Set while the page shows progress. If it is still open by then, ask for it again.
