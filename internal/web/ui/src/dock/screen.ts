import "./csp";
import { Unicode11Addon } from "@xterm/addon-unicode11";
import { Terminal } from "@xterm/xterm";
import { printable } from "../format";
import { ask } from "../overlays";
import { palette } from "./palette";

export const keptLines = 10_000;

const spareFonts = 'ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace';

/** Gives a terminal its own font, once that can be measured. */
export async function loadFont(terminal: Terminal) {
  await document.fonts.load('13px "JetBrains Mono"').catch(() => {});
  terminal.options.fontFamily = `"JetBrains Mono", ${spareFonts}`;
}

// A program chooses a link's text and its target apart, so the target is shown first.
async function followLink(target: string) {
  const text = `A program in the terminal links to ${printable(new URL(target).href)}`;
  if (await ask({ title: "Open this link?", text, action: "Open link" })) open(target, "_blank", "noopener,noreferrer");
}

/** Makes a terminal whose output reaches nothing else: no clipboard (there is no handler for OSC 52), no window, no link unasked. */
export function newScreen(log: boolean): Terminal {
  const terminal = new Terminal({
    allowProposedApi: true,
    fontFamily: spareFonts,
    fontSize: 13,
    lineHeight: 1.15,
    scrollback: keptLines,
    minimumContrastRatio: 4.5,
    theme: palette(),
    convertEol: log,
    disableStdin: log,
    cursorInactiveStyle: log ? "none" : "outline",
    linkHandler: { activate: (_, target) => followLink(target) },
  });
  terminal.loadAddon(new Unicode11Addon());
  terminal.unicode.activeVersion = "11";
  terminal.attachCustomKeyEventHandler((event) => {
    if (event.type === "keydown" && event.ctrlKey && event.shiftKey && event.code === "KeyC") {
      event.preventDefault();
      navigator.clipboard.writeText(terminal.getSelection());
      return false;
    }
    // Where nothing takes keys, Tab moves on as on any page.
    return !terminal.options.disableStdin || event.key.startsWith("Page");
  });
  return terminal;
}
