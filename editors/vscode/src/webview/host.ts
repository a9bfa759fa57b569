/** The panel's line to the extension, and through it to the server. */

import { signal } from "@preact/signals";

import { messageOf } from "../shared/errors";
import type { FromPanel, PanelRequests, ToPanel } from "../shared/messages";

/** What survives a reload of the window. */
export interface Remembered {
  readonly history?: readonly string[];
}

declare function acquireVsCodeApi(): {
  postMessage(message: FromPanel): void;
  getState(): Remembered | undefined;
  setState(state: Remembered): void;
};

interface Waiting {
  resolve(result: unknown): void;
  reject(error: Error): void;
}

export type Announcement = Exclude<ToPanel, { type: "result" | "error" }>;

const api = acquireVsCodeApi();
const waiting = new Map<number, Waiting>();
let lastId = 0;

/** Why the user's last action failed. */
export const failure = signal<string | undefined>(undefined);

export function request<Method extends keyof PanelRequests>(
  method: Method,
  params: PanelRequests[Method]["params"],
): Promise<PanelRequests[Method]["result"]> {
  return new Promise((resolve, reject) => {
    const id = ++lastId;
    waiting.set(id, { resolve, reject });
    api.postMessage({ type: "request", id, method, params });
  });
}

/** Does something for the user, and shows them any refusal. True when it worked. */
export async function act<Method extends keyof PanelRequests>(
  method: Method,
  params: PanelRequests[Method]["params"],
): Promise<boolean> {
  failure.value = undefined;
  try {
    await request(method, params);
    return true;
  } catch (error) {
    failure.value = messageOf(error);
    return false;
  }
}

export function listen(receive: (announcement: Announcement) => void): void {
  window.addEventListener("message", ({ data }: MessageEvent<ToPanel>) => {
    if (data.type === "result") {
      waiting.get(data.id)?.resolve(data.result);
      waiting.delete(data.id);
    } else if (data.type === "error") {
      waiting.get(data.id)?.reject(new Error(data.message));
      waiting.delete(data.id);
    } else {
      receive(data);
    }
  });
  for (const change of ["focus", "blur"]) {
    window.addEventListener(change, () => {
      api.postMessage({ type: "focus", focused: change === "focus" });
    });
  }
  api.postMessage({ type: "focus", focused: document.hasFocus() });
  api.postMessage({ type: "ready" });
}

export function store(key: string, value: unknown): void {
  api.postMessage({ type: "keep", key, value });
}

export function recall(): Remembered {
  return api.getState() ?? {};
}

export function remember(changes: Remembered): void {
  api.setState({ ...recall(), ...changes });
}
