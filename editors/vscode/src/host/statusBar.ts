/** The item in the status bar, which says what the agent does while the panel is out of sight. */

import * as vscode from "vscode";

import type { Status } from "../generated/protocol";
import type { Surroundings } from "../shared/messages";

export class StatusBar implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem(
    "status",
    vscode.StatusBarAlignment.Right,
  );

  constructor() {
    this.item.name = "Z Engine";
    this.item.command = "zengine.focus";
    this.item.show();
  }

  draw({ server, showPet }: Surroundings, status: Status | undefined, waiting: number): void {
    const broken = "reason" in server;
    this.item.backgroundColor =
      broken || waiting > 0 ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    this.item.tooltip = broken
      ? server.reason
      : [status?.title, status?.model, status?.modeLabel, status?.cost].filter(Boolean).join(" · ");
    if (broken) {
      this.item.text = "$(error) Z Engine";
    } else if (waiting > 0) {
      this.item.text = `$(bell-dot) Z Engine: ${waiting} waiting`;
    } else if (status?.phase === "working") {
      this.item.text = `$(loading~spin) Z Engine: ${shorten(status.activity ?? "Working")}`;
    } else {
      this.item.text = showPet && status ? `${status.pet.face} Z Engine` : "Z Engine";
    }
  }

  dispose(): void {
    this.item.dispose();
  }
}

function shorten(text: string): string {
  return text.length > 32 ? `${text.slice(0, 31)}…` : text;
}
