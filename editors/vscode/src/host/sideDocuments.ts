/** Opens the plan document and proposals beside the code, and closes them when they are spent. */

import * as vscode from "vscode";

import type { ChatEvent, OpenedChat } from "../generated/protocol";
import type { Chats } from "./chats";
import { report } from "./report";
import { Serial } from "./serial";
import type { Server } from "./server";
import { openDocument, tabsOf } from "./tabs";

export class SideDocuments {
  // With review on, a document is closed and opened again within milliseconds.
  private readonly inOrder = new Serial();
  /** The document of each open card, by chat and card. */
  private readonly ofCards = new Map<string, string>();
  /** Chats that were paused in order to type in their plan. */
  private readonly wantFocus = new Set<string>();

  constructor(
    private readonly server: Server,
    private readonly chats: Chats,
  ) {
    chats.onEvent((event) => {
      this.follow(event).catch(report);
    });
    chats.onSwitch((chat) => {
      this.showAll(chat).catch(report);
    });
  }

  async editPlanAsText(chatId: string): Promise<void> {
    const status = this.chats.snapshot(chatId)?.status;
    if (status?.planUri !== undefined) {
      await this.show(status.planUri, true);
      return;
    }
    this.wantFocus.add(chatId);
    await this.server.request("zengine/plan/pause", { chatId });
  }

  show(address: string, takeFocus: boolean): Promise<void> {
    return this.inOrder.run(async () => {
      const uri = vscode.Uri.parse(address);
      const hasCode = vscode.window.tabGroups.activeTabGroup.tabs.length > 0;
      const beside = hasCode ? vscode.ViewColumn.Beside : vscode.ViewColumn.Active;
      // Unlike `showTextDocument`, this keeps no copy of the text once the tab is closed.
      await vscode.commands.executeCommand("vscode.open", uri, {
        viewColumn: tabsOf(uri)[0]?.group.viewColumn ?? beside,
        preserveFocus: !takeFocus,
        preview: false,
      });
    });
  }

  private async follow(event: ChatEvent): Promise<void> {
    const current = this.chats.current;
    const shown = event.chatId === current?.chatId;
    if (event.type === "planPaused" && shown) {
      // After a pause by Esc the panel keeps the keyboard, so that a second Esc can cancel.
      const isDraft = current.snapshot.status.phase === "idle";
      await this.show(event.uri, this.wantFocus.delete(event.chatId) || isDraft);
    } else if (event.type === "planResumed") {
      await this.close(event.uri);
    } else if (event.type === "turnFinished") {
      this.wantFocus.delete(event.chatId);
    } else if (event.type === "cardOpened" && event.card.documentUri !== undefined) {
      this.ofCards.set(`${event.chatId}/${event.card.id}`, event.card.documentUri);
      if (shown) {
        await this.show(event.card.documentUri, false);
      }
    } else if (event.type === "cardClosed") {
      const key = `${event.chatId}/${event.cardId}`;
      const address = this.ofCards.get(key);
      this.ofCards.delete(key);
      if (address !== undefined) {
        await this.close(address);
      }
    }
  }

  private async showAll({ snapshot }: OpenedChat): Promise<void> {
    const addresses = [snapshot.status.planUri, ...snapshot.cards.map((card) => card.documentUri)];
    for (const address of addresses) {
      if (address !== undefined) {
        await this.show(address, false);
      }
    }
  }

  /**
   * Saving avoids the prompt. Reverting would too, but it acts on whichever editor is active at
   * that instant, and that may hold the user's own unsaved work.
   */
  private close(address: string): Promise<void> {
    return this.inOrder.run(async () => {
      const uri = vscode.Uri.parse(address);
      const document = openDocument(uri);
      if (document?.isDirty) {
        await document.save();
      }
      await vscode.window.tabGroups.close(tabsOf(uri), true);
    });
  }
}
