/**
 * What the user has typed and not yet sent: drafts, images, forms, notes and comments.
 * Each is a file that is written at once. VS Code writes its own storage every few seconds only,
 * so a reload would lose the last words.
 */

import { createHash } from "node:crypto";
import * as fs from "node:fs";
import * as path from "node:path";

import * as vscode from "vscode";

import { messageOf } from "../shared/errors";
import { cardKey, chatKey, planKey } from "../shared/unsentKeys";
import type { Chats } from "./chats";
import type { Panel } from "./panel";

const SUFFIX = ".json";

export class Unsent {
  private readonly entries = new Map<string, unknown>();
  private readonly folder: string;

  constructor(
    storage: vscode.Uri,
    private readonly log: vscode.LogOutputChannel,
  ) {
    // The workspace's own folder of storage changes while the window that was reloaded holds it.
    const { workspaceFile, workspaceFolders } = vscode.workspace;
    const workspace = (workspaceFile ?? workspaceFolders?.[0]?.uri)?.toString() ?? "";
    const name = createHash("sha256").update(workspace).digest("hex").slice(0, 16);
    this.folder = path.join(storage.fsPath, "unsent", name);
    this.attempt(() => {
      fs.mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      for (const file of fs.readdirSync(this.folder).filter((each) => each.endsWith(SUFFIX))) {
        this.attempt(() => {
          const value: unknown = JSON.parse(fs.readFileSync(path.join(this.folder, file), "utf8"));
          this.entries.set(decodeURIComponent(path.basename(file, SUFFIX)), value);
        });
      }
    });
  }

  get all(): Record<string, unknown> {
    return Object.fromEntries(this.entries);
  }

  get(key: string): unknown {
    return this.entries.get(key);
  }

  /** Without a value, the entry is forgotten. */
  set(key: string, value: unknown): void {
    const file = path.join(this.folder, encodeURIComponent(key) + SUFFIX);
    if (value !== undefined) {
      this.entries.set(key, value);
      this.attempt(() => {
        fs.writeFileSync(`${file}.new`, JSON.stringify(value));
        fs.renameSync(`${file}.new`, file);
      });
    } else if (this.entries.delete(key)) {
      this.attempt(() => fs.rmSync(file, { force: true }));
    }
  }

  /** A full disk must not stop the typing. The entries are then kept until the window closes. */
  private attempt(task: () => void): void {
    try {
      task();
    } catch (error) {
      this.log.warn(`Unsent text could not be stored or read: ${messageOf(error)}`);
    }
  }
}

/** Hands the entries to the panel, and forgets those whose card, turn or chat is gone. */
export function shareUnsent(unsent: Unsent, chats: Chats, panel: Panel): vscode.Disposable {
  function forget(prefix: string): void {
    const keys = Object.keys(unsent.all).filter((key) => key.startsWith(prefix));
    for (const key of keys) {
      unsent.set(key, undefined);
    }
    if (keys.length > 0) {
      panel.post({ type: "forget", keys });
    }
  }

  return vscode.Disposable.from(
    panel.onLoad(() => panel.post({ type: "unsent", entries: unsent.all })),
    panel.onKeep(({ key, value }) => unsent.set(key, value)),
    chats.onDelete((chatId) => forget(chatKey(chatId, ""))),
    chats.onEvent((event) => {
      if (event.type === "cardClosed") {
        forget(cardKey(event.chatId, event.cardId, ""));
      } else if (event.type === "turnFinished") {
        forget(planKey(event.chatId, ""));
      }
    }),
  );
}
