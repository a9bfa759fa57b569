/** Strips that say why the chat cannot do all that it usually can. */

import type { ComponentChildren } from "preact";

import { CommandButton, IconButton } from "./controls/buttons";
import { Icon } from "./controls/Icon";
import { Words } from "./controls/Words";
import { act, failure } from "./host";
import { chatId, status, surroundings } from "./state";

export function Banners() {
  const { server, restricted } = surroundings.value;
  return (
    <>
      {server.kind === "starting" && <Banner icon="loading">Starting the server again…</Banner>}
      {server.kind === "noFolder" && <Banner icon="folder">Open a folder to go on.</Banner>}
      {"reason" in server && (
        <Banner icon="error">
          {server.reason} <CommandButton link command="zengine.restartServer" label="Restart" />{" "}
          <CommandButton link command="zengine.showLog" label="Show log" />
        </Banner>
      )}
      {status.value?.readOnly && (
        <Banner icon="lock">
          Another window has this chat.{" "}
          <button class="link" onClick={() => void act("host/forkChat", { chatId: chatId.value })}>
            Continue in a copy
          </button>
        </Banner>
      )}
      {restricted && (
        <Banner icon="workspace-untrusted">
          In Restricted Mode, this project's settings can only make the agent stricter.{" "}
          <CommandButton link command="workbench.trust.manage" label="Manage" />
        </Banner>
      )}
    </>
  );
}

export function Failure() {
  if (failure.value === undefined) {
    return null;
  }
  return (
    <div class="failure" role="alert">
      <Icon name="error" />
      <span class="grow">
        <Words text={failure.value} />
      </span>
      <IconButton icon="close" label="Dismiss" onClick={() => (failure.value = undefined)} />
    </div>
  );
}

function Banner({ icon, children }: { icon: string; children: ComponentChildren }) {
  return (
    <div class="banner" role="status">
      <Icon name={icon} />
      <span class="grow">{children}</span>
    </div>
  );
}
