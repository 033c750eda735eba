// One pass through the dashboard in Firefox, for the Go tests. Playwright drives only a Firefox of its own.
// usage: node firefox.js FIREFOX LINK
import puppeteer from "puppeteer-core";

const [executablePath, link] = process.argv.slice(2);
const browser = await puppeteer.launch({ browser: "firefox", executablePath, acceptInsecureCerts: true });
try {
  const page = await browser.newPage();
  page.setDefaultTimeout(45_000);
  await page.setViewport({ width: 1280, height: 800 });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error));
  const find = (selector, text) =>
    page.waitForFunction(
      (s, t) => [...document.querySelectorAll(s)].find((e) => e.textContent.includes(t)),
      { polling: 100 },
      selector,
      text,
    );
  const click = async (selector, text) => (await find(`${selector}:not([aria-disabled])`, text)).click();
  const follow = (text) => Promise.all([page.waitForNavigation(), click("a", text)]);

  await page.goto(link);
  await follow("Review its work");
  await find(".patch .good", "+changed");
  await click("button", "Undo");
  await click("dialog button", "Undo 1 file");
  await find(".toast", "Changed 1 file");
  await follow("Inbox");
  await click("button", "Deny");
  await find("h2", "Nothing waits");
  await page.goto(new URL("/dashboard/workspaces/shop/terminal", link).href);
  await click("button", "New session");
  await page.keyboard.type("echo firefox-$((6*7))\n");
  await find(".xterm-rows", "firefox-42");
  if (faults.length) throw faults[0];
} finally {
  await browser.close();
}
