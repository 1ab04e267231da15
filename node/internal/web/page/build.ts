// Builds the directory that the Go binary embeds. An argument names another output directory.

import { cp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { type BuildOptions, build } from "esbuild";

const outputDirectory = process.argv[2] ?? "../bundle";

await rm(outputDirectory, { recursive: true, force: true });
await cp("static", outputDirectory, { recursive: true });
const sharedOptions = {
  outdir: outputDirectory,
  bundle: true,
  minify: true,
  metafile: true,
  legalComments: "none",
  target: ["chrome140", "firefox133", "safari18.2"],
} satisfies BuildOptions;
const page = await build({
  ...sharedOptions,
  entryPoints: [
    { in: "src/main.tsx", out: "page" },
    { in: "src/styles/index.css", out: "page" },
    { in: "src/worker/service-worker.ts", out: "service-worker" },
  ],
});
// src/libraries.ts loads these on demand, and reads the exports of each from its script element.
const libraries = await build({
  ...sharedOptions,
  entryPoints: [
    { in: "src/components/markdownParser.ts", out: "markdown" },
    { in: "src/control/signer.ts", out: "signer" },
  ],
  format: "cjs",
  banner: { js: "((module) => {" },
  footer: { js: "})(document.currentScript);" },
});

const inputPaths = Object.keys({ ...page.metafile.inputs, ...libraries.metafile.inputs });
const packageDirectories = new Set(
  inputPaths.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
);
const notices = await Promise.all([...packageDirectories].sort().map(readLicenseNotice));
await writeFile(`${outputDirectory}/licenses.txt`, [...new Set(notices)].join("\n\n"));

async function readLicenseNotice(packageDirectory: string): Promise<string> {
  const fileName = (await readdir(packageDirectory)).sort().find((name) => /^licen[cs]e/i.test(name));
  if (!fileName) throw new Error(`${packageDirectory} has no license file`);
  const license = await readFile(`${packageDirectory}/${fileName}`, "utf8");
  return `== ${packageDirectory.split("node_modules/").at(-1)} ==\n\n${license.replaceAll("\r\n", "\n").trim()}\n`;
}
