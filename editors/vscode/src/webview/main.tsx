/** The panel's entry point. */

import { render } from "preact";

import { App } from "./App";
import { focusComposer } from "./focus";
import { listen } from "./host";
import { receive } from "./receive";

render(<App />, document.getElementById("root") ?? document.body);
listen(receive);

// VS Code focuses the page as a whole. A click will have chosen an element by the time this looks.
window.addEventListener("focus", () => {
  setTimeout(() => {
    if (document.activeElement === document.body && !document.body.matches(":active")) {
      focusComposer();
    }
  });
});
