/** The commands of the palette, the menus and the key bindings. */

import * as vscode from "vscode";

import type { FileAttachment, OpenedChat } from "../generated/protocol";
import type { Page, PickerName } from "../shared/messages";
import { deleteChat, exportChat, renameChat } from "./chatActions";
import { registerAll } from "./contributions";
import { editorContext } from "./files";
import type { Parts } from "./parts";
import { chooseServer, connectModel, forgetKey, openSettings, openWalkthrough } from "./setup";

export function registerCommands(
  { server, chats, panel, documents }: Parts,
  context: vscode.ExtensionContext,
  log: vscode.LogOutputChannel,
): vscode.Disposable {
  const show = (page: Page) => panel.reveal({ type: "page", page });
  const pick = (picker: PickerName) => panel.reveal({ type: "picker", picker });
  const onChat = (action: (chat: OpenedChat) => Promise<unknown>) => () => {
    if (!chats.current) {
      throw new Error("No chat is open. The panel says why.");
    }
    return action(chats.current);
  };

  const slashCommand = (text: string) =>
    onChat(async ({ chatId }) => {
      await show("chat");
      await server.request("zengine/chat/submit", { chatId, text });
    });

  async function addToChat(argument: unknown): Promise<void> {
    const active = editorContext();
    const resource = argument instanceof vscode.Uri ? argument : undefined;
    const named: FileAttachment | undefined = resource && {
      type: "file",
      uri: resource.toString(),
    };
    const attachment = named && named.uri !== active?.uri ? named : active;
    const attachments = attachment ? [attachment] : [];
    await panel.reveal({ type: "compose", compose: { text: "", attachments, send: false } });
  }

  const commands = {
    focus: () => {
      const waitsElsewhere = chats.waiting > 0 && chats.current?.snapshot.cards.length === 0;
      const paused = chats.current?.snapshot.status.phase === "paused";
      return show(waitsElsewhere && !paused ? "inbox" : "chat");
    },
    newChat: () => chats.open().then(() => show("chat")),
    newWorktreeChat: () => chats.openInWorktree().then(() => show("chat")),
    applyWorktree: slashCommand("/apply"),
    discardWorktree: slashCommand("/discard"),
    showChats: () => show("chats"),
    showInbox: () => show("inbox"),
    showContext: () => show("context"),
    showDecisions: () => panel.reveal({ type: "page", page: "context", section: "Decisions" }),
    reviewChat: slashCommand("/changes"),
    reviewLastTurn: slashCommand("/changes last"),
    rewind: slashCommand("/rewind"),
    undoRewind: slashCommand("/rewind undo"),
    selectMode: () => pick("mode"),
    selectModel: () => pick("model"),
    selectEffort: () => pick("effort"),
    addToChat,
    stop: onChat(({ chatId }) => server.request("zengine/chat/cancel", { chatId })),
    editPlan: onChat(({ chatId }) => documents.editPlanAsText(chatId)),
    resumePlan: onChat((current) => {
      const chatId = chats.withPlan(vscode.window.activeTextEditor?.document.uri) ?? current.chatId;
      return server.request("zengine/plan/resume", { chatId });
    }),
    renameChat: onChat(({ chatId, snapshot }) => renameChat(server, chatId, snapshot.status.title)),
    deleteChat: onChat(({ chatId, snapshot }) => deleteChat(chats, chatId, snapshot.status.title)),
    forkChat: onChat(({ chatId }) => chats.fork(chatId)),
    exportChat: onChat(({ chatId }) => exportChat(server, chatId)),
    connectModel: () => connectModel(server, context.secrets),
    forgetKey: () => forgetKey(server, context.secrets),
    openSettings: () => openSettings(server),
    chooseServer,
    restartServer: () => server.restart(),
    showLog: () => {
      log.show();
    },
    getStarted: () => openWalkthrough(context.extension.id),
  };

  return registerAll("zengine", commands);
}
