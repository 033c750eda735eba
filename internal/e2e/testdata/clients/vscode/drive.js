// Works in VS Code as a person would. After "drop the connection" it waits for the end of its input, and goes on in the same window.
// usage: drive.js CHROMIUM URL SCREENSHOT [SOCKS_ADDRESS]
const { text } = require("node:stream/consumers");
const { chromium } = require("playwright-core");

function launch(executablePath, socks) {
  const args = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  ];
  // The last rule that matches wins: loopback goes through the proxy, and the rest fails in the resolver.
  const proxy = socks ? [`--proxy-server=socks5://${socks}`, "--proxy-bypass-list=*;<-loopback>"] : ["--no-proxy-server"];
  return chromium.launch({ executablePath, args: [...args, ...proxy] });
}

async function appendAndSave(page, line) {
  await page.locator(".editor-instance .view-lines").click();
  await page.keyboard.press("Control+End");
  await page.keyboard.insertText(line + "\n");
  await page.locator(".tab.dirty").waitFor();
  await page.keyboard.press("Control+s");
  await page.locator(".tab.dirty").waitFor({ state: "detached" });
}

async function runInTerminal(page, command, output) {
  const terminal = page.locator(".terminal-wrapper.active");
  await terminal.getByText("$").first().waitFor();
  await terminal.click();
  await page.keyboard.type(command + "\n");
  await terminal.getByText(output).waitFor();
}

async function main(executablePath, url, screenshot, socks) {
  const browser = await launch(executablePath, socks);
  const page = await browser.newPage();
  page.setDefaultTimeout(60_000);
  let reconnected;
  const reconnection = new Promise((resolve) => (reconnected = resolve));
  page.on("console", (message) => /\[Management.*reconnected!/.test(message.text()) && reconnected());
  try {
    await page.goto(url);
    await page.getByRole("button", { name: /Yes, I trust/ }).click();
    console.log("loaded");
    await page.getByRole("treeitem", { name: "notes.txt" }).dblclick();
    await page.locator(".editor-instance").getByText("from the workspace").waitFor();
    await appendAndSave(page, "from the editor");
    console.log("saved");
    await page.keyboard.press("Control+Backquote");
    await runInTerminal(page, "kept=$((6*7)); echo $USER@$HOSTNAME:$PWD | tee first", "user@shop:/workspace/project");

    console.log("drop the connection");
    await text(process.stdin);
    await reconnection;

    await appendAndSave(page, "after the drop");
    await runInTerminal(page, "echo kept-$kept | tee second", "kept-42");
  } finally {
    await page.screenshot({ path: screenshot });
    await browser.close();
  }
}

main(...process.argv.slice(2));
