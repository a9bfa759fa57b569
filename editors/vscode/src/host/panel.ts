/** The view that holds the panel, and the messages to and from it. */

import * as vscode from "vscode";

import { messageOf } from "../shared/errors";
import type { FromPanel, Keep, PanelRequest, ToPanel } from "../shared/messages";
import { page } from "./page";

export const PANEL_VIEW = "zengine.panel";

export class Panel implements vscode.WebviewViewProvider {
  private readonly loaded = new vscode.EventEmitter<void>();
  /** The page has loaded, or loaded again, and holds nothing yet. */
  readonly onLoad = this.loaded.event;
  private readonly focusChanged = new vscode.EventEmitter<boolean>();
  /** VS Code's own `focusedView` does not see into a webview. */
  readonly onFocus = this.focusChanged.event;
  private readonly typed = new vscode.EventEmitter<Keep>();
  readonly onKeep = this.typed.event;

  /** While it is false, the user may be typing in an editor, which nothing may then cover. */
  hasKeyboard = false;
  private view: vscode.WebviewView | undefined;
  private ready = false;
  private undelivered: ToPanel[] = [];

  constructor(
    private readonly assets: vscode.Uri,
    private readonly answer: (request: PanelRequest) => Promise<unknown>,
  ) {}

  resolveWebviewView(view: vscode.WebviewView): void {
    this.view = view;
    view.webview.options = { enableScripts: true, localResourceRoots: [this.assets] };
    view.webview.html = page(view.webview, this.assets);
    view.webview.onDidReceiveMessage((message: FromPanel) => this.receive(message));
    view.onDidDispose(() => {
      this.view = undefined;
      this.ready = false;
      this.hasKeyboard = false;
      this.focusChanged.fire(false);
    });
  }

  /** Sends state. A page that is not there yet gets all of it when it loads. */
  post(message: ToPanel): void {
    if (this.ready) {
      void this.view?.webview.postMessage(message);
    }
  }

  /** Brings the panel forward with a message that must not be lost. */
  async reveal(message: ToPanel): Promise<void> {
    await vscode.commands.executeCommand(`${PANEL_VIEW}.focus`);
    if (this.ready) {
      this.post(message);
    } else {
      this.undelivered.push(message);
    }
  }

  setBadge(waiting: number): void {
    if (this.view) {
      // VS Code does not always clear a badge that is set to undefined, but hides a zero.
      this.view.badge = {
        value: waiting,
        tooltip: waiting > 0 ? `${waiting} waiting for you` : "",
      };
    }
  }

  private async receive(message: FromPanel): Promise<void> {
    if (message.type === "keep") {
      this.typed.fire(message);
      return;
    }
    if (message.type === "focus") {
      this.hasKeyboard = message.focused;
      this.focusChanged.fire(message.focused);
      return;
    }
    if (message.type === "ready") {
      this.ready = true;
      this.loaded.fire();
      for (const waiting of this.undelivered.splice(0)) {
        this.post(waiting);
      }
      return;
    }
    try {
      this.post({ type: "result", id: message.id, result: await this.answer(message) });
    } catch (error) {
      this.post({ type: "error", id: message.id, message: messageOf(error) });
    }
  }
}
