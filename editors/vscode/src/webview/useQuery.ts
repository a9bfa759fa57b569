/** Asks the server for something to draw, and again whenever the question changes. */

import { useEffect, useState } from "preact/hooks";

import type { ClientRequests } from "../generated/protocol";
import { messageOf } from "../shared/errors";
import type { PanelRequests } from "../shared/messages";
import { request } from "./host";

export interface Query<Result> {
  readonly result?: Result;
  readonly error?: string;
  readonly refresh: () => void;
}

/** The last result stays while the next is on its way. A change in `stale` asks again. */
export function useQuery<Method extends keyof ClientRequests>(
  method: Method,
  params: PanelRequests[Method]["params"],
  stale?: unknown,
): Query<PanelRequests[Method]["result"]> {
  type Answer = Omit<Query<PanelRequests[Method]["result"]>, "refresh">;
  const [answer, setAnswer] = useState<Answer>({});
  const [refreshes, setRefreshes] = useState(0);

  useEffect(() => {
    let latest = true;
    const settle = (next: Answer): void => {
      if (latest) {
        setAnswer(next);
      }
    };
    request(method, params).then(
      (result) => settle({ result }),
      (error: unknown) => settle({ error: messageOf(error) }),
    );
    return () => {
      latest = false;
    };
  }, [method, JSON.stringify(params), stale, refreshes]);

  return { ...answer, refresh: () => setRefreshes((count) => count + 1) };
}
