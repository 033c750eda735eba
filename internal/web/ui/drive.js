// Chromium for the Go tests in internal/e2e. Each line of input is the body of an async function, as JSON.
// Each line of output is {value} or {error}.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const browser = await chromium.launch({
  executablePath: process.argv[2],
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});
const context = await browser.newContext({
  viewport: { width: 1280, height: 800 },
  ignoreHTTPSErrors: true,
  permissions: ["clipboard-read", "clipboard-write"],
});
context.setDefaultTimeout(45_000);
const page = await context.newPage();

// No test expects a script to throw, to break the content security policy, or to raise a dialog of the browser's.
const faults = [];
page.on("pageerror", (error) => faults.push(error.stack));
page.on("console", (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()));
page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
const requests = [];
page.on("request", (request) => requests.push(request.url()));

async function axe() {
  await page.evaluate(createRequire(import.meta.url)("axe-core").source);
  const { violations } = await page.evaluate("axe.run({ preload: false, resultTypes: ['violations'] })");
  return violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`).join("\n");
}

const AsyncFunction = axe.constructor;
for await (const line of createInterface({ input: process.stdin })) {
  const { code, args } = JSON.parse(line);
  try {
    const value = await new AsyncFunction("page", "requests", "axe", "args", code)(page, requests, axe, args);
    if (faults.length) throw new Error(faults.splice(0).join("\n"));
    console.log(JSON.stringify({ value: String(value ?? "") }));
  } catch (error) {
    console.log(JSON.stringify({ error: `${error}\n${faults.join("\n")}\n${await page.innerText("body").catch(String)}` }));
  }
}
await browser.close();
