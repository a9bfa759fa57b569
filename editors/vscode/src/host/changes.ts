/** The open review of what a turn or a chat changed. It follows the files as they change. */

import * as vscode from "vscode";

import type { ChangeReview, DecideReview, ReviewFile, ReviewParams } from "../generated/protocol";
import { closeTabs, showAll, showFile, sideOf, sidesOf } from "./changeDocuments";
import type { Chats } from "./chats";
import { report } from "./report";
import { Serial } from "./serial";
import type { Server } from "./server";
import { sameUri } from "./tabs";

const REFRESH_DELAY_MS = 300;
const EVENTS_OF_CHANGE = new Set([
  "toolFinished",
  "turnFinished",
  "notice",
  "itemRemoved",
  "changesOutdated",
]);

export interface OpenChanges {
  readonly params: ReviewParams;
  readonly review: ChangeReview;
}

export class Changes implements vscode.TextDocumentContentProvider {
  private readonly textChanged = new vscode.EventEmitter<vscode.Uri>();
  private readonly updated = new vscode.EventEmitter<void>();
  readonly onDidChange = this.textChanged.event;
  /** The review opened, closed or differs. */
  readonly onUpdate = this.updated.event;

  current: OpenChanges | undefined;
  /** By the URI of a side. */
  private readonly texts = new Map<string, string>();
  private readonly inOrder = new Serial();
  private refreshing: NodeJS.Timeout | undefined;

  constructor(
    private readonly server: Server,
    chats: Chats,
  ) {
    chats.onEvent(({ chatId, type }) => {
      if (chatId === this.current?.params.chatId && EVENTS_OF_CHANGE.has(type)) {
        this.refreshSoon();
      }
    });
    chats.onSwitch(({ chatId }) => {
      // This also closes the tabs that VS Code restores after a reload.
      if (chatId !== this.current?.params.chatId) {
        this.close().catch(report);
      }
    });
  }

  provideTextDocumentContent(document: vscode.Uri): string {
    return this.texts.get(document.toString()) ?? "";
  }

  /** The file that either side of a diff belongs to. */
  fileAt(document: vscode.Uri | undefined): ReviewFile | undefined {
    const side = sideOf(document);
    const files = side?.chatId === this.current?.params.chatId ? this.current?.review.files : [];
    return files?.find(({ uri }) => uri === side?.uri);
  }

  /** Without a file, it shows all of them. */
  open(params: ReviewParams, uri?: string): Promise<void> {
    return this.inOrder.run(async () => {
      const review = await this.server.request("zengine/review/get", params);
      await this.adopt({ params, review });
      await this.show(uri);
    });
  }

  /** Without a file, all of them. */
  async show(uri?: string): Promise<void> {
    if (this.current) {
      const { params, review } = this.current;
      const file = review.files.find((each) => each.uri === uri);
      await (file ? showFile(params.chatId, file) : showAll(params.chatId, review));
    }
  }

  decide(action: DecideReview["action"], id: string): Promise<void> {
    return this.inOrder.run(async () => {
      if (!this.current) {
        return;
      }
      const { params } = this.current;
      try {
        const decision = { ...params, action, ids: [id] };
        const review = await this.server.request("zengine/review/decide", decision);
        await this.adopt({ params, review });
      } catch (error) {
        this.refreshSoon();
        throw error;
      }
    });
  }

  close(): Promise<void> {
    return this.inOrder.run(() => this.end());
  }

  noteEdit(document: vscode.Uri): void {
    if (this.current?.review.files.some(({ uri }) => sameUri(vscode.Uri.parse(uri), document))) {
      this.refreshSoon();
    }
  }

  refreshSoon(): void {
    clearTimeout(this.refreshing);
    this.refreshing = setTimeout(() => void this.refresh().catch(report), REFRESH_DELAY_MS);
  }

  refresh(): Promise<void> {
    return this.inOrder.run(async () => {
      if (this.current) {
        const { params } = this.current;
        // A turn that was rewound has no review any more.
        const review = await this.server
          .request("zengine/review/get", params)
          .catch(() => undefined);
        await (review ? this.adopt({ params, review }) : this.end());
      }
    });
  }

  private async adopt(next: OpenChanges): Promise<void> {
    const { chatId } = next.params;
    const listed = new Set(next.review.files.map(({ uri }) => uri));
    if (listed.size === 0) {
      await this.end();
      return;
    }
    const gone = this.current?.review.files.filter(({ uri }) => !listed.has(uri)) ?? [];
    this.current = next;
    // A tab of many files still lists them, and would show equal sides at full length.
    for (const file of gone) {
      this.setTexts(chatId, { ...file, before: "", after: "" });
    }
    for (const file of next.review.files) {
      this.setTexts(chatId, file);
    }
    this.updated.fire();
    await closeTabs(({ isOfAll, side }) => !isOfAll && !listed.has(side.uri));
  }

  private setTexts(chatId: string, file: ReviewFile): void {
    const [before, after] = sidesOf(chatId, file);
    this.setText(before, file.before);
    this.setText(after, file.after);
  }

  private setText(document: vscode.Uri, text: string): void {
    if (this.texts.get(document.toString()) !== text) {
      this.texts.set(document.toString(), text);
      this.textChanged.fire(document);
    }
  }

  private async end(): Promise<void> {
    this.current = undefined;
    this.texts.clear();
    this.updated.fire();
    await closeTabs(() => true);
  }
}
