/** A proposed edit in VS Code's own diff view, where each hunk can be accepted or rejected. */

import * as path from "node:path";

import * as vscode from "vscode";

import type { Card, CardDiff, ChatEvent, Hunk, ResolveCard } from "../generated/protocol";
import { FRESH_CARD_MS, type HunkChoice } from "../shared/messages";
import type { Chats } from "./chats";
import { report } from "./report";
import { Serial } from "./serial";
import type { Server } from "./server";
import { tabsOf } from "./tabs";

export const REVIEW_SCHEME = "zengine-review";

export interface Review {
  readonly chatId: string;
  readonly card: Card;
  readonly diff: CardDiff;
  /** When it begins to take answers. An earlier one was meant for the edit before it. */
  readonly readyAt: number;
}

export class HunkReview implements vscode.TextDocumentContentProvider {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;

  /** A review outlives its tab: what was rejected stays rejected until the card is answered. */
  private readonly reviews = new Map<string, Review>();
  private readonly inOrder = new Serial();

  constructor(
    private readonly server: Server,
    private readonly chats: Chats,
    private readonly panel: { readonly hasKeyboard: boolean },
  ) {
    chats.onEvent((event) => {
      this.offer(event).catch(report);
    });
    chats.onChange(() => {
      this.inOrder.run(() => this.closeAnswered()).catch(report);
    });
  }

  get choices(): HunkChoice[] {
    return [...this.reviews.values()].map(({ chatId, card, diff }) => ({
      chatId,
      cardId: card.id,
      accepted: acceptedHunks(diff).length,
      total: diff.hunks.length,
    }));
  }

  /** The review that either side of a diff tab belongs to. */
  at(uri: vscode.Uri): Review | undefined {
    return this.reviews.get(new URLSearchParams(uri.query).get("card") ?? "");
  }

  provideTextDocumentContent(uri: vscode.Uri): string {
    const diff = this.at(uri)?.diff;
    return (isAfterSide(uri) ? diff?.after : diff?.before) ?? "";
  }

  open(chatId: string, cardId: string, takeFocus: boolean): Promise<void> {
    return this.inOrder.run(async () => {
      const review = this.reviews.get(keyOf(chatId, cardId)) ?? (await this.load(chatId, cardId));
      // Unasked, it never covers a file in which the user may be typing.
      const isFree = this.panel.hasKeyboard || !vscode.window.tabGroups.activeTabGroup.activeTab;
      if (!review || !(takeFocus || isFree)) {
        return;
      }
      const line = review.diff.hunks[0]?.afterStart ?? 0;
      await vscode.commands.executeCommand(
        "vscode.diff",
        sideUri(review, "before"),
        sideUri(review, "after"),
        `${path.basename(review.diff.path)} (proposed)`,
        {
          preserveFocus: !takeFocus,
          preview: false,
          selection: new vscode.Range(line, 0, line, 0),
        },
      );
    });
  }

  toggle(uri: vscode.Uri, hunk: Hunk): Promise<void> {
    return this.inOrder.run(async () => {
      const review = this.at(uri);
      if (review) {
        const others = acceptedHunks(review.diff).filter((index) => index !== hunk.index);
        const hunks = hunk.accepted ? others : [...others, hunk.index];
        await this.load(review.chatId, review.card.id, hunks);
      }
    });
  }

  /** Answers any card. However an edit is approved, only the hunks that were kept are applied. */
  resolve(answer: ResolveCard): Promise<void> {
    return this.inOrder.run(async () => {
      const review = this.reviews.get(keyOf(answer.chatId, answer.cardId));
      await this.server.request("zengine/card/resolve", review ? narrow(answer, review) : answer);
    });
  }

  private async offer(event: ChatEvent): Promise<void> {
    if (event.type !== "cardOpened" || event.card.preview?.type !== "diff") {
      return;
    }
    // A card that is sent again shows another edit, whose hunks have not been judged.
    if (this.reviews.has(keyOf(event.chatId, event.card.id))) {
      await this.inOrder.run(() => this.load(event.chatId, event.card.id));
    }
    const wanted = vscode.workspace.getConfiguration("zengine").get<boolean>("openDiffs");
    if (wanted && event.chatId === this.chats.current?.chatId) {
      await this.open(event.chatId, event.card.id, false);
    }
  }

  /** Undefined when the card has been answered in the meantime. */
  private async load(
    chatId: string,
    cardId: string,
    hunks?: number[],
  ): Promise<Review | undefined> {
    const diff = await this.server
      .request("zengine/card/diff", { chatId, cardId, ...(hunks && { hunks }) })
      .catch((error: unknown) => {
        if (this.chats.card(chatId, cardId)) {
          throw error;
        }
      });
    const card = this.chats.card(chatId, cardId);
    if (!card || !diff) {
      return undefined;
    }
    const review = { chatId, card, diff, readyAt: hunks ? 0 : Date.now() + FRESH_CARD_MS };
    this.reviews.set(keyOf(chatId, cardId), review);
    this.changed.fire(sideUri(review, "before"));
    this.changed.fire(sideUri(review, "after"));
    return review;
  }

  private async closeAnswered(): Promise<void> {
    for (const [key, review] of this.reviews) {
      if (!this.chats.card(review.chatId, review.card.id)) {
        this.reviews.delete(key);
        await vscode.window.tabGroups.close(tabsOf(sideUri(review, "after")), true);
      }
    }
  }
}

export function isAfterSide(uri: vscode.Uri): boolean {
  return new URLSearchParams(uri.query).get("side") === "after";
}

export function acceptedHunks(diff: CardDiff): number[] {
  return diff.hunks.filter((hunk) => hunk.accepted).map((hunk) => hunk.index);
}

function narrow(answer: ResolveCard, { card, diff }: Review): ResolveCard {
  const hunks = acceptedHunks(diff);
  const decline = card.actions.at(-1)?.id ?? answer.action;
  if (answer.action === decline || hunks.length === diff.hunks.length) {
    return answer;
  }
  return hunks.length > 0 ? { ...answer, hunks } : { ...answer, action: decline };
}

function keyOf(chatId: string, cardId: string): string {
  return `${chatId}/${cardId}`;
}

/** The path is the file's own, so that VS Code picks its language. */
function sideUri({ chatId, card, diff }: Review, side: "before" | "after"): vscode.Uri {
  const query = new URLSearchParams({ card: keyOf(chatId, card.id), side }).toString();
  return vscode.Uri.from({ scheme: REVIEW_SCHEME, path: vscode.Uri.parse(diff.uri).path, query });
}
