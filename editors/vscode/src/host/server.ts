/** The connection to `zengine lsp`: starts it, starts it again when it dies, and types its methods. */

import { homedir } from "node:os";

import * as vscode from "vscode";
import {
  CloseAction,
  ErrorAction,
  LanguageClient,
  RevealOutputChannelOn,
} from "vscode-languageclient/node";

import {
  type ChatEvent,
  type ClientRequests,
  EVENT_METHOD,
  type InitializationOptions,
  type ServerRequests,
} from "../generated/protocol";
import { messageOf } from "../shared/errors";
import type { ServerState } from "../shared/messages";
import { findServer, type ServerCommand } from "./findServer";
import { report } from "./report";
import { Serial } from "./serial";

export type ServerRequestHandlers = {
  [Method in keyof ServerRequests]: (
    params: ServerRequests[Method]["params"],
  ) => Promise<ServerRequests[Method]["result"]>;
};

export interface ServerOptions {
  readonly log: vscode.LogOutputChannel;
  readonly handlers: ServerRequestHandlers;
  /** Variables for the server, on top of the window's own. */
  readonly environment: () => Promise<Record<string, string>>;
}

const MOST_CRASHES = 5;
const CRASH_WINDOW_MS = 3 * 60 * 1000;
const RESTART_DELAY_MS = 300;

export class Server {
  private readonly stateChanged = new vscode.EventEmitter<ServerState>();
  private readonly eventArrived = new vscode.EventEmitter<ChatEvent>();
  readonly onState = this.stateChanged.event;
  readonly onEvent = this.eventArrived.event;

  state: ServerState = { kind: "starting" };
  private client: LanguageClient | undefined;
  private crashes: number[] = [];
  private restartTimer: NodeJS.Timeout | undefined;
  private readonly lifecycle = new Serial();

  constructor(private readonly options: ServerOptions) {}

  async request<Method extends keyof ClientRequests>(
    method: Method,
    params: ClientRequests[Method]["params"],
  ): Promise<ClientRequests[Method]["result"]> {
    const client = await this.lifecycle.run(() => Promise.resolve(this.client));
    if (!client) {
      throw new Error("The server is not running. Run “Z Engine: Restart Server”.");
    }
    // The language client first sends any change to a document that it has held back, so the
    // server resumes a plan or approves a proposal from the text that the user sees.
    return client.sendRequest(method, params);
  }

  restart(): Promise<void> {
    return this.lifecycle.run(async () => {
      this.setState({ kind: "starting" });
      await this.disconnect();
      this.setState(await this.connect());
    });
  }

  /** For a server that runs but is of no use. Restarting it is then offered. */
  markFailed(reason: string): void {
    if (this.state.kind === "running") {
      this.setState({ kind: "failed", reason });
    }
  }

  stop(): Promise<void> {
    return this.lifecycle.run(() => this.disconnect());
  }

  private async disconnect(): Promise<void> {
    clearTimeout(this.restartTimer);
    const client = this.client;
    this.client = undefined;
    await client?.dispose().catch((error: unknown) => {
      this.options.log.warn(`The server did not stop cleanly: ${messageOf(error)}`);
    });
  }

  private async connect(): Promise<ServerState> {
    if (!vscode.workspace.workspaceFolders?.some(({ uri }) => uri.scheme === "file")) {
      return { kind: "noFolder" };
    }
    const configured = vscode.workspace.getConfiguration("zengine").get("serverCommand", []);
    const command = await findServer(configured, { home: homedir(), environment: process.env });
    if (!command) {
      const reason =
        configured.length > 0
          ? `The setting zengine.serverCommand names “${String(configured[0])}”, which is not a program on this machine.`
          : "The zengine program is not on PATH or in the usual install folders.";
      return { kind: "missing", reason };
    }
    try {
      const client = this.createClient(command, await this.options.environment());
      await client.start();
      this.client = client;
      return { kind: "running" };
    } catch (error) {
      // The error tells only of a broken connection. The cause is in what the server printed.
      this.options.log.error(messageOf(error));
      return { kind: "failed", reason: `${command.program} did not start. Its log says why.` };
    }
  }

  private createClient(command: ServerCommand, variables: Record<string, string>): LanguageClient {
    const initializationOptions: InitializationOptions = {
      panel: true,
      languageFeatures: true,
      restricted: !vscode.workspace.isTrusted,
    };
    const client: LanguageClient = new LanguageClient(
      "zengine",
      "Z Engine",
      {
        command: command.program,
        args: [...command.arguments],
        // Never the workspace: `python -m` would import a project's files as the server.
        options: { cwd: homedir(), env: { ...process.env, ...variables } },
      },
      {
        documentSelector: [{ scheme: "file" }],
        initializationOptions,
        outputChannel: this.options.log,
        revealOutputChannelOn: RevealOutputChannelOn.Never,
        initializationFailedHandler: () => false,
        errorHandler: {
          error: () => ({ action: ErrorAction.Continue, handled: true }),
          closed: () => {
            this.recover(client);
            return {
              action: CloseAction.DoNotRestart,
              message: "The server ended.",
              handled: true,
            };
          },
        },
      },
    );
    client.onNotification(EVENT_METHOD, (event: ChatEvent) => {
      this.eventArrived.fire(event);
    });
    for (const [method, handler] of Object.entries(this.options.handlers)) {
      client.onRequest(method, (params: unknown): Promise<object> => handler(params as never));
    }
    return client;
  }

  private recover(ended: LanguageClient): void {
    if (ended !== this.client) {
      return;
    }
    this.client = undefined;
    const now = Date.now();
    this.crashes = [...this.crashes.filter((time) => now - time < CRASH_WINDOW_MS), now];
    if (this.crashes.length >= MOST_CRASHES) {
      this.crashes = [];
      this.setState({ kind: "failed", reason: "The server keeps ending. Its log may say why." });
      return;
    }
    this.setState({ kind: "starting" });
    this.restartTimer = setTimeout(() => void this.restart().catch(report), RESTART_DELAY_MS);
  }

  private setState(state: ServerState): void {
    this.state = state;
    this.stateChanged.fire(state);
  }
}
