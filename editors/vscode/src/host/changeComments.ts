/** Comments on the lines of a review. Each chat keeps its own until they are sent or deleted. */

import * as vscode from "vscode";

import type { ReviewComment } from "../generated/protocol";
import { sideOf } from "./changeDocuments";
import type { Changes } from "./changes";
import type { Server } from "./server";

/** VS Code writes what the user edits into `body`, so `text` is what was last saved. */
export interface Note extends vscode.Comment {
  readonly thread: vscode.CommentThread;
  text: string;
}

export class ChangeComments implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onChange = this.changed.event;

  private readonly controller = vscode.comments.createCommentController("zengine", "Z Engine");
  private notes: Note[] = [];

  constructor(
    private readonly server: Server,
    private readonly changes: Changes,
  ) {
    this.controller.options = {
      prompt: "Add a comment",
      placeHolder: "Tell the agent what to change here",
    };
    this.controller.commentingRangeProvider = {
      provideCommentingRanges: ({ uri, lineCount }) =>
        sideOf(uri) ? [new vscode.Range(0, 0, lineCount - 1, 0)] : [],
    };
  }

  /** Those of the chat under review. */
  get unsent(): Note[] {
    const chatId = this.changes.current?.params.chatId;
    return this.notes.filter(({ thread }) => sideOf(thread.uri)?.chatId === chatId);
  }

  add({ thread, text }: vscode.CommentReply): void {
    if (text.trim()) {
      const look = { author: { name: "You" }, label: "not sent yet" };
      this.notes.push({ ...look, thread, text, body: text, mode: vscode.CommentMode.Preview });
      thread.label = "For the agent";
      thread.canReply = false;
      this.draw(thread);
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
    const params = this.changes.current?.params;
    const sent = this.unsent;
    if (params) {
      const comments = sent.flatMap(commentOf);
      await this.server.request("zengine/review/comment", { ...params, comments });
      for (const note of sent) {
        this.remove(note);
      }
    }
  }

  dispose(): void {
    this.controller.dispose();
  }

  private draw(thread: vscode.CommentThread): void {
    thread.comments = this.notes.filter((note) => note.thread === thread);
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
