/** The agent's undecided hunks in the files that are in view, for the chat that is shown. */

import * as vscode from "vscode";

import type { DecideReview, LiveHunk } from "../generated/protocol";
import { messageOf } from "../shared/errors";
import { followTyping } from "../shared/marks";
import type { Chats } from "./chats";
import { Serial } from "./serial";
import type { Server } from "./server";

const TYPING_PAUSE_MS = 300;

export class LiveHunks {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onChange = this.changed.event;

  private hunks = new WeakMap<vscode.TextDocument, readonly LiveHunk[]>();
  /** Documents that have had hunks. An undo may bring back one that typing took away. */
  private readonly watched = new WeakSet<vscode.TextDocument>();
  private readonly inOrder = new Serial();
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly server: Server,
    private readonly chats: Chats,
    private readonly log: vscode.LogOutputChannel,
  ) {
    chats.onEvent(({ chatId, type }) => {
      if (type === "changesOutdated" && chatId === chats.current?.chatId) {
        this.refreshSoon(0);
      }
    });
    chats.onSwitch(() => {
      this.hunks = new WeakMap();
      this.changed.fire();
      this.refreshSoon(0);
    });
  }

  of(document: vscode.TextDocument | undefined): readonly LiveHunk[] {
    return (document && this.hunks.get(document)) ?? [];
  }

  follow({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    if (contentChanges.length === 0) {
      return;
    }
    if (!document.isDirty && contentChanges.some(({ range }) => !range.isSingleLine)) {
      // A file that is loaded again comes as one wide change, which says nothing of its hunks.
      this.refreshSoon(0);
    } else if (this.watched.has(document)) {
      const moved = this.of(document).map((hunk) => contentChanges.reduce(followTyping, hunk));
      this.hunks.set(document, moved);
      this.changed.fire();
      this.refreshSoon();
    } else if (!document.isDirty && document.uri.scheme === "file") {
      // It may have been loaded again, after a command of the agent changed the file.
      this.refreshSoon();
    }
  }

  async decide(action: DecideReview["action"], ids: string[]): Promise<void> {
    const chatId = this.chats.current?.chatId;
    if (chatId !== undefined && ids.length > 0) {
      try {
        await this.server.request("zengine/review/decide", { chatId, action, ids });
      } finally {
        await this.refresh();
      }
    }
  }

  refreshSoon(delay = TYPING_PAUSE_MS): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.refresh(), delay);
  }

  private refresh(): Promise<void> {
    return this.inOrder.run(async () => {
      const visible = new Set(vscode.window.visibleTextEditors.map(({ document }) => document));
      for (const document of [...visible].filter(({ uri }) => uri.scheme === "file")) {
        await this.load(document).catch((error: unknown) => {
          this.log.warn(`The changes in ${document.fileName} are not marked: ${messageOf(error)}`);
        });
      }
    });
  }

  private async load(document: vscode.TextDocument): Promise<void> {
    const chatId = this.chats.current?.chatId;
    if (chatId === undefined) {
      return;
    }
    const { version, uri } = document;
    const { hunks } = await this.server.request("zengine/review/live", {
      chatId,
      uri: uri.toString(),
    });
    if (hunks.length > 0) {
      this.watched.add(document);
    }
    if (document.version !== version) {
      this.refreshSoon();
    } else if (chatId === this.chats.current?.chatId) {
      this.hunks.set(document, hunks);
      this.changed.fire();
    }
  }
}
