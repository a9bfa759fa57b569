/** Comments on the lines of a review. Each chat keeps its own until they are sent or deleted. */

import * as vscode from "vscode";

import type { ReviewComment } from "../generated/protocol";
import { followLine } from "../shared/lines";
import { chatKey } from "../shared/unsentKeys";
import { sideOf } from "./changeDocuments";
import type { Changes } from "./changes";
import type { Chats } from "./chats";
import type { Server } from "./server";
import { sameUri } from "./tabs";
import type { Unsent } from "./unsent";

const INVITATION = "Tell the agent what to change here";

/** VS Code writes what the user edits into `body`, so `text` is what was last saved. */
export interface Note extends vscode.Comment {
  readonly thread: vscode.CommentThread;
  text: string;
  /** The text of the document, in which the thread's lines are counted. */
  basis: string;
}

/** A note as it is stored, so that it outlasts a reload. */
interface StoredNote extends Pick<Note, "text" | "basis"> {
  readonly document: string;
  readonly range: [number, number, number, number];
}

export class ChangeComments implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onChange = this.changed.event;

  private readonly controller = vscode.comments.createCommentController("zengine", "Z Engine");
  private notes: Note[] = [];
  /** The chats whose stored notes have their threads. */
  private readonly restored = new Set<string>();

  constructor(
    private readonly server: Server,
    private readonly chats: Chats,
    private readonly changes: Changes,
    private readonly store: Unsent,
  ) {
    chats.onSwitch(({ chatId }) => this.restore(chatId));
    changes.onDidChange((document) => this.follow(document));
    this.controller.options = { prompt: "Add a comment", placeHolder: INVITATION };
    this.controller.commentingRangeProvider = {
      provideCommentingRanges: ({ uri, lineCount }) =>
        sideOf(uri) ? [new vscode.Range(0, 0, lineCount - 1, 0)] : [],
    };
  }

  /** Those of the chat that is shown, also once its review has closed. */
  get unsent(): Note[] {
    return this.notesOf(this.chats.current?.chatId);
  }

  add({ thread, text }: vscode.CommentReply): void {
    if (text.trim()) {
      this.place(thread, text, this.changes.provideTextDocumentContent(thread.uri));
    }
  }

  /** VS Code's own command for this is not offered in an editor of many files. */
  async ask(document: vscode.Uri, lines: vscode.Range): Promise<void> {
    const text = await vscode.window.showInputBox({
      title: "Comment for the Agent",
      placeHolder: INVITATION,
      ignoreFocusOut: true,
    });
    if (text?.trim()) {
      this.add({ thread: this.controller.createCommentThread(document, lines, []), text });
    }
  }

  edit(note: Note): void {
    note.mode = vscode.CommentMode.Editing;
    this.draw(note.thread);
  }

  finishEditing(note: Note, save: boolean): void {
    if (save) {
      note.text = typeof note.body === "string" ? note.body : note.body.value;
    }
    note.body = note.text;
    note.mode = vscode.CommentMode.Preview;
    this.draw(note.thread);
  }

  remove(note: Note): void {
    this.notes = this.notes.filter((other) => other !== note);
    this.draw(note.thread);
  }

  /** They stay where they are if the server refuses them. */
  async send(): Promise<void> {
    await this.changes.refresh();
    const chatId = this.chats.current?.chatId;
    const sent = this.unsent;
    if (chatId !== undefined) {
      const params = { chatId, ...this.changes.current?.params, comments: sent.flatMap(commentOf) };
      await this.server.request("zengine/review/comment", params);
      for (const note of sent) {
        this.remove(note);
      }
    }
  }

  dispose(): void {
    this.controller.dispose();
  }

  private notesOf(chatId: string | undefined): Note[] {
    return this.notes.filter(({ thread }) => sideOf(thread.uri)?.chatId === chatId);
  }

  private place(thread: vscode.CommentThread, text: string, basis: string): void {
    const look = { author: { name: "You" }, label: "not sent yet", body: text };
    this.notes.push({ ...look, mode: vscode.CommentMode.Preview, thread, text, basis });
    thread.label = "For the agent";
    thread.canReply = false;
    thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    this.draw(thread);
  }

  private restore(chatId: string): void {
    if (this.restored.has(chatId)) {
      return;
    }
    this.restored.add(chatId);
    const stored = (this.store.get(chatKey(chatId, "comments")) ?? []) as StoredNote[];
    for (const { document, range, text, basis } of stored) {
      const lines = new vscode.Range(...range);
      const thread = this.controller.createCommentThread(vscode.Uri.parse(document), lines, []);
      this.place(thread, text, basis);
    }
  }

  private keep(document: vscode.Uri): void {
    const chatId = sideOf(document)?.chatId ?? "";
    const stored = this.notesOf(chatId).map(({ thread, text, basis }): StoredNote => {
      const { start, end } = thread.range;
      const range: StoredNote["range"] = [start.line, start.character, end.line, end.character];
      return { document: thread.uri.toString(), range, text, basis };
    });
    this.store.set(chatKey(chatId, "comments"), stored.length > 0 ? stored : undefined);
  }

  /** VS Code moves a thread on the screen as its document changes, but not its `range`. */
  private follow(document: vscode.Uri): void {
    if (!this.changes.fileAt(document)) {
      return;
    }
    const text = this.changes.provideTextDocumentContent(document);
    for (const note of this.notes.filter(({ thread }) => sameUri(thread.uri, document))) {
      const moved = (place: vscode.Position) =>
        place.with(followLine(note.basis, text, place.line));
      const { start, end } = note.thread.range;
      note.thread.range = new vscode.Range(moved(start), moved(end));
      note.basis = text;
    }
    this.keep(document);
  }

  private draw(thread: vscode.CommentThread): void {
    thread.comments = this.notes.filter((note) => note.thread === thread);
    this.keep(thread.uri);
    if (thread.comments.length === 0) {
      thread.dispose();
    }
    this.changed.fire();
  }
}

function commentOf({ thread, text }: Note): ReviewComment[] {
  const side = sideOf(thread.uri);
  const { start, end } = thread.range;
  // Selecting whole lines leaves the cursor at the start of the next one.
  const endLine = end.line + (end.character > 0 || end.line === start.line ? 1 : 0);
  return side ? [{ uri: side.uri, side: side.side, line: start.line + 1, endLine, text }] : [];
}
