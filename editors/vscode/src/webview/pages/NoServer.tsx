/** What the panel shows until it has a chat: why not, and the one step that mends it. */

import type { ServerState } from "../../shared/messages";
import { CommandButton } from "../controls/buttons";
import { Icon } from "../controls/Icon";
import { CodeBlock } from "../markdown/CodeBlock";

export function NoServer({ server }: { server: ServerState }) {
  switch (server.kind) {
    case "starting":
    case "running":
      return (
        <div class="welcome" role="status">
          <Icon name="loading" />
          <p>Starting…</p>
        </div>
      );
    case "noFolder":
      return (
        <div class="welcome">
          <Icon name="folder-opened" />
          <h2>Open a folder</h2>
          <p>Z Engine works on the files of a project.</p>
          <CommandButton command="workbench.action.files.openFolder" label="Open folder" />
        </div>
      );
    case "missing":
      return (
        <div class="welcome">
          <Icon name="cloud-download" />
          <h2>Install the server</h2>
          <p>{server.reason} To install it, run this in a checkout of Z Engine:</p>
          <CodeBlock code="uv tool install --compile-bytecode ." />
          <CommandButton command="zengine.restartServer" label="Look again" />
          <CommandButton link command="zengine.chooseServer" label="It is installed elsewhere" />
        </div>
      );
    case "failed":
      return (
        <div class="welcome">
          <Icon name="error" />
          <h2>The server is not running</h2>
          <p>{server.reason}</p>
          <CommandButton command="zengine.restartServer" label="Try again" />
          <CommandButton link command="zengine.showLog" label="Show its log" />
        </div>
      );
  }
}
