/** First run: finding the server, connecting a model, and the key that is kept for it. */

import { homedir } from "node:os";

import * as vscode from "vscode";

import type { ProviderOffer, Setup } from "../generated/protocol";
import type { Server } from "./server";

const SECRET = "providerKey";

/** The stored key, as the environment variable in which the server looks for it. */
export async function keyEnvironment(
  secrets: vscode.SecretStorage,
): Promise<Record<string, string>> {
  return JSON.parse((await secrets.get(SECRET)) ?? "{}") as Record<string, string>;
}

export async function connectModel(server: Server, secrets: vscode.SecretStorage): Promise<void> {
  const setup = await server.request("zengine/setup", {});
  const rows: (vscode.QuickPickItem & { run: () => Promise<void> })[] = [
    ...setup.providers.map((provider) => ({
      label: `$(key) ${provider.label}`,
      description: "with an API key",
      run: () => storeKey(server, secrets, provider),
    })),
    {
      label: "$(vm) A model on this machine",
      description: "look for one that is running",
      run: () => reconnect(server),
    },
    {
      label: "$(gear) Another server",
      description: "name it in settings.toml",
      run: () => showSettings(setup),
    },
  ];
  const chosen = await vscode.window.showQuickPick(rows, {
    title: "Connect a Model",
    placeHolder: setup.model === undefined ? "Where is your model?" : `Now using ${setup.model}`,
  });
  await chosen?.run();
}

export async function forgetKey(server: Server, secrets: vscode.SecretStorage): Promise<void> {
  await secrets.delete(SECRET);
  await server.restart();
  void vscode.window.showInformationMessage("Z Engine no longer keeps an API key.");
}

export async function openSettings(server: Server): Promise<void> {
  await showSettings(await server.request("zengine/setup", {}));
}

export async function openWalkthrough(extensionId: string): Promise<void> {
  const open = () =>
    vscode.commands.executeCommand("workbench.action.openWalkthrough", `${extensionId}#start`);
  // The first time in a window, VS Code may show its own, having not yet read those of extensions.
  await open();
  await open();
}

export async function chooseServer(): Promise<void> {
  const chosen = await vscode.window.showOpenDialog({
    title: "Choose the zengine Program",
    defaultUri: vscode.Uri.file(homedir()),
  });
  if (chosen?.[0]) {
    await vscode.workspace
      .getConfiguration("zengine")
      .update("serverCommand", [chosen[0].fsPath, "lsp"], vscode.ConfigurationTarget.Global);
  }
}

async function storeKey(
  server: Server,
  secrets: vscode.SecretStorage,
  provider: ProviderOffer,
): Promise<void> {
  const key = await vscode.window.showInputBox({
    title: `${provider.label} API Key`,
    prompt: "It is kept in VS Code's secret storage, in place of any key stored before.",
    password: true,
    ignoreFocusOut: true,
    validateInput: (text) => (/^\S+$/.test(text.trim()) ? undefined : "Paste the key alone."),
  });
  if (key !== undefined) {
    await secrets.store(SECRET, JSON.stringify({ [provider.keyVariable]: key.trim() }));
    await reconnect(server);
  }
}

async function reconnect(server: Server): Promise<void> {
  const { model, help } = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Notification, title: "Looking for a model…" },
    async () => {
      await server.restart();
      return server.request("zengine/setup", {});
    },
  );
  if (model === undefined) {
    void vscode.window.showWarningMessage(help ?? "No model was found.");
  } else {
    void vscode.window.showInformationMessage(`Z Engine will use ${model}.`);
  }
}

async function showSettings({ settingsUri }: Setup): Promise<void> {
  const uri = vscode.Uri.parse(settingsUri);
  const creation = new vscode.WorkspaceEdit();
  creation.createFile(uri, { ignoreIfExists: true });
  await vscode.workspace.applyEdit(creation);
  await vscode.window.showTextDocument(uri);
}
