import { CommandButton } from "../controls/buttons";
import { Icon } from "../controls/Icon";
import { status } from "../state";

/** What an empty chat shows. */
export function Welcome() {
  if (status.value?.model === undefined) {
    return (
      <div class="welcome">
        <Icon name="plug" />
        <h2>Connect a model</h2>
        <p>Use a hosted provider with an API key, or a model that runs on this machine.</p>
        <CommandButton command="zengine.connectModel" label="Connect a model" />
      </div>
    );
  }
  return (
    <div class="welcome">
      <Icon name="checklist" />
      <h2>What shall we work on?</h2>
      <p>Each turn starts with a plan that you can edit while it runs.</p>
      <dl>
        <dt>
          <kbd>@</kbd>
        </dt>
        <dd>Name a file</dd>
        <dt>
          <kbd>/</kbd>
        </dt>
        <dd>Run a command</dd>
        <dt>
          <kbd>Esc</kbd>
        </dt>
        <dd>Pause and edit the plan</dd>
      </dl>
    </div>
  );
}
