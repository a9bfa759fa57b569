/** The licence of every package that ended up in a bundle. */

import { readdir, readFile } from "node:fs/promises";

const PACKAGE_FOLDER = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/;

export async function licenceNotices(bundledFiles) {
  const folders = new Set(bundledFiles.flatMap((file) => PACKAGE_FOLDER.exec(file) ?? []));
  const notices = await Promise.all([...folders].sort().map(notice));
  const introduction = "This extension bundles the following packages, unchanged.";
  return [introduction, ...notices].join(`\n\n${"=".repeat(80)}\n\n`) + "\n";
}

async function notice(folder) {
  const { name, version, license } = JSON.parse(await readFile(`${folder}/package.json`, "utf8"));
  const files = (await readdir(folder)).filter((file) => /^(licen[cs]e|thirdparty)/i.test(file));
  if (files.length === 0) {
    throw new Error(`${name} is bundled, but has no licence file to ship with it.`);
  }
  const texts = await Promise.all(files.map((file) => readFile(`${folder}/${file}`, "utf8")));
  return [`${name} ${version} (${license})`, ...texts.map((text) => text.trim())].join("\n\n");
}
