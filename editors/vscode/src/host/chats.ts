/** The chats that this window has open, and which of them the panel shows. */

import * as vscode from "vscode";

import type { Card, ChatEvent, OpenedChat, Snapshot } from "../generated/protocol";
import { messageOf } from "../shared/errors";
import { applyEvent, waitingCount } from "../shared/snapshot";
import { Serial } from "./serial";
import type { Server } from "./server";
import { sameUri } from "./tabs";

const LAST_CHAT = "lastChat";

export class Chats {
  private readonly switched = new vscode.EventEmitter<OpenedChat>();
  private readonly applied = new vscode.EventEmitter<ChatEvent>();
  private readonly changed = new vscode.EventEmitter<void>();
  private readonly deleted = new vscode.EventEmitter<string>();
  /** The panel should show this chat, from this snapshot. */
  readonly onSwitch = this.switched.event;
  /** An event of any open chat, once its snapshot holds it. */
  readonly onEvent = this.applied.event;
  /** A status or a card may differ now. */
  readonly onChange = this.changed.event;
  readonly onDelete = this.deleted.event;

  private readonly snapshots = new Map<string, Snapshot>();
  private readonly opening = new Serial();
  /** Events that overtook the reply which opens their chat. */
  private early: ChatEvent[] | undefined;
  private currentId: string | undefined;

  constructor(
    private readonly server: Server,
    private readonly memory: vscode.Memento,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.currentId = memory.get(LAST_CHAT);
    server.onEvent((event) => {
      this.receive(event);
    });
    server.onState((state) => {
      this.snapshots.clear();
      this.changed.fire();
      if (state.kind === "running") {
        this.reopen().catch((error: unknown) => {
          server.markFailed(`The server could not start a chat: ${messageOf(error)}`);
        });
      }
    });
  }

  get current(): OpenedChat | undefined {
    const chatId = this.currentId;
    const snapshot = chatId === undefined ? undefined : this.snapshots.get(chatId);
    return chatId !== undefined && snapshot ? { chatId, snapshot } : undefined;
  }

  /** How many things wait for the user, in all chats. */
  get waiting(): number {
    return [...this.snapshots.values()].reduce((sum, chat) => sum + waitingCount(chat), 0);
  }

  snapshot(chatId: string): Snapshot | undefined {
    return this.snapshots.get(chatId);
  }

  /** The chat that is paused on this plan document. */
  withPlan(document: vscode.Uri | undefined): string | undefined {
    return [...this.snapshots].find(([, { status }]) => {
      return document && status.planUri && sameUri(vscode.Uri.parse(status.planUri), document);
    })?.[0];
  }

  hasCardWith(documentUri: string): boolean {
    return [...this.snapshots.values()].some(({ cards }) =>
      cards.some((card) => card.documentUri === documentUri),
    );
  }

  card(chatId: string, cardId: string): Card | undefined {
    return this.snapshots.get(chatId)?.cards.find(({ id }) => id === cardId);
  }

  /** Shows a chat, or a new one. The chat that is left goes on working. */
  open(chatId?: string): Promise<void> {
    return this.switchTo(() => this.load(chatId));
  }

  openInWorktree(): Promise<void> {
    return this.switchTo(() => this.server.request("zengine/chat/open", { worktree: true }));
  }

  fork(chatId: string): Promise<void> {
    return this.switchTo(() => this.server.request("zengine/chat/fork", { chatId }));
  }

  async delete(chatId: string): Promise<void> {
    await this.server.request("zengine/chat/delete", { chatId });
    this.snapshots.delete(chatId);
    this.deleted.fire(chatId);
    this.changed.fire();
    if (chatId === this.currentId) {
      await this.open();
    }
  }

  private async load(chatId?: string): Promise<OpenedChat> {
    if (chatId === undefined) {
      return this.server.request("zengine/chat/open", {});
    }
    const snapshot = this.snapshots.get(chatId);
    // A read-only chat is opened again, since the window that held it may have let go.
    if (snapshot && !snapshot.status.readOnly) {
      return { chatId, snapshot };
    }
    return this.server.request("zengine/chat/open", { chatId });
  }

  /** One switch, which picks its chat last, so that it undoes none that the user made meanwhile. */
  private reopen(): Promise<void> {
    return this.switchTo(async () => {
      try {
        return await this.load(this.currentId);
      } catch (error) {
        // A chat in which nothing happened was never stored.
        this.log.info(`Starting a new chat, since the last one did not open: ${messageOf(error)}`);
        return this.load();
      }
    });
  }

  private switchTo(load: () => Promise<OpenedChat>): Promise<void> {
    return this.opening.run(async () => {
      const leftId = this.currentId;
      const early: ChatEvent[] = [];
      this.early = early;
      try {
        const { chatId, snapshot: loaded } = await load();
        const missed = early.filter((event) => event.chatId === chatId);
        const snapshot = missed.reduce(applyEvent, loaded);
        this.snapshots.set(chatId, snapshot);
        this.currentId = chatId;
        this.switched.fire({ chatId, snapshot });
        this.changed.fire();
      } finally {
        this.early = undefined;
      }
      await this.memory.update(LAST_CHAT, this.currentId);
      if (leftId !== undefined && leftId !== this.currentId) {
        const left = await this.server.request("zengine/chat/leave", { chatId: leftId });
        if (left.isClosed) {
          this.snapshots.delete(leftId);
        }
      }
    });
  }

  private receive(event: ChatEvent): void {
    this.early?.push(event);
    const before = this.snapshots.get(event.chatId);
    if (!before) {
      return;
    }
    const after = applyEvent(before, event);
    this.snapshots.set(event.chatId, after);
    this.applied.fire(event);
    if (after.status !== before.status || after.cards !== before.cards) {
      this.changed.fire();
    }
  }
}
