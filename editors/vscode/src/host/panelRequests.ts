/** Answers the panel's requests. Those of the protocol go straight to the server. */

import * as vscode from "vscode";

import type { ClientRequests, ResolveCard } from "../generated/protocol";
import type { HostRequests, PanelRequest } from "../shared/messages";
import { deleteChat, exportChat } from "./chatActions";
import { exists, openFile, openPath } from "./files";
import type { Parts } from "./parts";

type Handlers = {
  [Method in keyof HostRequests]: (params: HostRequests[Method]) => PromiseLike<unknown>;
};

export async function answerPanel(
  parts: Parts,
  { method, params }: PanelRequest,
): Promise<unknown> {
  if (method === "zengine/card/resolve") {
    await parts.reviews.resolve(params as ResolveCard);
  } else if (isProtocolMethod(method)) {
    return parts.server.request(method, params as never);
  } else {
    await handlers(parts)[method](params as never);
  }
  return {};
}

function isProtocolMethod(method: string): method is keyof ClientRequests {
  return method.startsWith("zengine/");
}

function handlers({ server, chats, reviews, changes, documents }: Parts): Handlers {
  return {
    "host/openChat": ({ chatId }) => chats.open(chatId),
    "host/forkChat": ({ chatId }) => chats.fork(chatId),
    "host/deleteChat": ({ chatId, title }) => deleteChat(chats, chatId, title),
    "host/exportChat": ({ chatId }) => exportChat(server, chatId),
    "host/openFile": ({ uri, line }) => openFile(vscode.Uri.parse(uri), line),
    "host/openPath": ({ path, line }) => openPath(path, line),
    "host/openDocument": ({ uri }) => documents.show(uri, true),
    "host/editPlanAsText": ({ chatId }) => documents.editPlanAsText(chatId),
    "host/reviewDiff": ({ chatId, cardId }) => reviews.open(chatId, cardId, true),
    "host/showChanges": ({ uri }) => changes.show(uri),
    "host/openChanged": async ({ file, ...review }) => {
      const uri = vscode.Uri.parse(file.uri);
      const isGone = file.deleted || !(await exists(uri));
      await (isGone ? changes.open(review, file.uri) : openFile(uri, file.line));
    },
    "host/decide": ({ action, id }) => changes.decide(action, id),
    "host/copy": ({ text }) => vscode.env.clipboard.writeText(text),
    "host/command": ({ command }) => vscode.commands.executeCommand(command),
  };
}
