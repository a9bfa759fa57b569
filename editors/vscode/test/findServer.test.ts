import assert from "node:assert/strict";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import * as path from "node:path";
import { test, type TestContext } from "node:test";

import { findServer } from "../src/host/findServer";

async function homeWith(context: TestContext, ...programs: string[]): Promise<string> {
  const home = await mkdtemp(path.join(tmpdir(), "zengine-"));
  context.after(() => rm(home, { recursive: true }));
  for (const program of programs) {
    await mkdir(path.dirname(path.join(home, program)), { recursive: true });
    await writeFile(path.join(home, program), "", { mode: 0o755 });
  }
  return home;
}

test("PATH comes before the usual folders", async (context) => {
  const home = await homeWith(context, "tools/zengine", ".local/bin/zengine");
  const found = await findServer([], { home, environment: { PATH: path.join(home, "tools") } });
  assert.deepEqual(found, { program: path.join(home, "tools/zengine"), arguments: ["lsp"] });
});

test("a relative entry of PATH is passed over", async (context) => {
  const home = await homeWith(context, "project/zengine", ".local/bin/zengine");
  const PATH = path.relative(process.cwd(), path.join(home, "project"));
  const found = await findServer([], { home, environment: { PATH } });
  assert.equal(found?.program, path.join(home, ".local/bin/zengine"));
});

test("the setting wins, and may start at the home folder", async (context) => {
  const home = await homeWith(context, "venv/python", ".local/bin/zengine");
  const found = await findServer(["~/venv/python", "-m", "zengine_lsp"], { home, environment: {} });
  assert.deepEqual(found, {
    program: path.join(home, "venv/python"),
    arguments: ["-m", "zengine_lsp"],
  });
});

test("a setting that names nothing does not fall back to another program", async (context) => {
  const home = await homeWith(context, ".local/bin/zengine");
  assert.equal(await findServer(["~/gone", "lsp"], { home, environment: {} }), undefined);
});
