/** The panel's entry point. */

import { render } from "preact";

import { App } from "./App";
import { catchKeyboard } from "./focus";
import { listen } from "./host";
import { receive } from "./receive";

render(<App />, document.getElementById("root") ?? document.body);
listen(receive);

// VS Code focuses the page as a whole.
window.addEventListener("focus", catchKeyboard);
