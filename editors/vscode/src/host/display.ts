/** Keeps all that shows state in step with it: the panel, its badge, the status bar, context keys. */

import * as vscode from "vscode";

import type { Surroundings } from "../shared/messages";
import { waitingCount } from "../shared/snapshot";
import { setContext } from "./contributions";
import { editorContext } from "./files";
import type { Parts } from "./parts";
import { StatusBar } from "./statusBar";
import { Whereabouts } from "./whereabouts";

export function keepDisplayCurrent({ server, chats, panel, reviews }: Parts): vscode.Disposable {
  const statusBar = new StatusBar();
  const whereabouts = new Whereabouts();
  let drawn = "";

  function draw(): void {
    const snapshot = chats.current?.snapshot;
    const waiting = chats.waiting;
    const file = editorContext();
    const surroundings: Surroundings = {
      server: server.state,
      restricted: !vscode.workspace.isTrusted,
      showPet: vscode.workspace.getConfiguration("zengine").get("showPet", true),
      waitingElsewhere: waiting - (snapshot ? waitingCount(snapshot) : 0),
      selection: file?.startLine === undefined ? undefined : file,
      whereabouts: whereabouts.look(),
      hunkChoices: reviews.choices,
    };
    // This runs at every move of the cursor, which seldom changes anything.
    const state = JSON.stringify([surroundings, snapshot?.status, waiting]);
    if (state === drawn) {
      return;
    }
    drawn = state;
    panel.post({ type: "surroundings", surroundings });
    panel.setBadge(waiting);
    statusBar.draw(surroundings, snapshot?.status, waiting);
    setContext("zengine.phase", snapshot?.status.phase ?? "idle");
    setContext("zengine.serverRunning", server.state.kind === "running");
    setContext("zengine.hasModel", snapshot?.status.model !== undefined);
  }

  draw();
  return vscode.Disposable.from(
    statusBar,
    panel.onLoad(() => {
      drawn = "";
      draw();
    }),
    panel.onFocus((focused) => setContext("zengine.panelFocused", focused)),
    chats.onChange(draw),
    reviews.onDidChange(draw),
    vscode.window.onDidChangeActiveTextEditor(draw),
    vscode.window.onDidChangeTextEditorSelection(draw),
    vscode.window.tabGroups.onDidChangeTabs(draw),
    vscode.workspace.onDidChangeConfiguration(draw),
  );
}
