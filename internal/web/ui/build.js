// Bundles the pages into ../dist, which the Go package embeds.
import { copyFile, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { build } from "esbuild";

const dist = "../dist";
for (const name of await readdir(dist)) {
  if (name !== ".keep") await rm(`${dist}/${name}`);
}
await build({
  entryPoints: { app: "src/app.tsx", theme: "src/early.ts" },
  outdir: dist,
  bundle: true,
  minify: true,
  target: ["es2022", "chrome111", "firefox120", "safari17.5"],
  loader: { ".woff2": "file" },
  logLevel: "warning",
});
await copyFile("src/icon.svg", `${dist}/icon.svg`);

// The licences of what is bundled ask to travel with it.
const { dependencies } = JSON.parse(await readFile("package.json", "utf8"));
const licences = Object.keys(dependencies).map(async (name) => `${name}\n\n${await readFile(`node_modules/${name}/LICENSE`, "utf8")}`);
await writeFile(`${dist}/licenses.txt`, (await Promise.all(licences)).join("\n\n"));
