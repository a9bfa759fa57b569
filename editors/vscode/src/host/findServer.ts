/** Finds the `zengine` program. A window started from the desktop often has a short PATH. */

import { constants } from "node:fs";
import { access, readdir, stat } from "node:fs/promises";
import * as path from "node:path";

export interface Machine {
  readonly home: string;
  readonly environment: NodeJS.ProcessEnv;
}

export interface ServerCommand {
  readonly program: string;
  readonly arguments: readonly string[];
}

const WINDOWS = process.platform === "win32";

/** The configured command if there is one, else `zengine lsp`. Undefined when it is not there. */
export async function findServer(
  configured: readonly string[],
  machine: Machine,
): Promise<ServerCommand | undefined> {
  const [name = "zengine", ...rest] = configured.length > 0 ? configured : ["zengine", "lsp"];
  const expanded = name.replace(/^~(?=[/\\])/, () => machine.home);
  const candidates = path.isAbsolute(expanded)
    ? [expanded]
    : (await searchFolders(machine)).map((folder) => path.join(folder, expanded));
  for (const candidate of candidates) {
    const program = WINDOWS && !path.extname(candidate) ? `${candidate}.exe` : candidate;
    if (await isProgram(program)) {
      return { program, arguments: rest };
    }
  }
  return undefined;
}

async function searchFolders({ home, environment }: Machine): Promise<string[]> {
  const folders = [
    ...(environment.PATH ?? "").split(path.delimiter),
    environment.UV_TOOL_BIN_DIR ?? "",
    environment.PIPX_BIN_DIR ?? "",
    environment.XDG_BIN_HOME ?? "",
    path.join(home, ".local", "bin"),
    "/opt/homebrew/bin",
    "/usr/local/bin",
    ...(await inEachVersion(path.join(home, "Library", "Python"), "bin")),
    ...(await inEachVersion(path.join(home, "AppData", "Roaming", "Python"), "Scripts")),
  ];
  // A relative entry would let whatever folder is current choose the program.
  return folders.filter((folder) => path.isAbsolute(folder));
}

/** `pip install --user` keeps one folder of programs for each version of Python. */
async function inEachVersion(parent: string, child: string): Promise<string[]> {
  const versions = await readdir(parent).catch(() => []);
  return versions.map((version) => path.join(parent, version, child));
}

async function isProgram(file: string): Promise<boolean> {
  try {
    await access(file, constants.X_OK);
    return (await stat(file)).isFile();
  } catch {
    return false;
  }
}
