import type { ITheme } from "@xterm/xterm";
import { isDark } from "../theme";

const names = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];

const dark = {
  normal: "#3a4554 #f7797d #6fd69a #e9c46a #74b3ff #d29cf5 #5ad4d0 #c9d2dd",
  bright: "#8794a5 #ff9b9e #95e8b6 #f5da92 #9ccaff #e3bcfb #8be8e4 #f4f7fa",
};
const light = {
  normal: "#1c2733 #bf2c36 #177245 #8a6100 #1c5fc4 #8a3fc0 #0b7280 #b9c2cc",
  bright: "#5c6978 #d23b45 #1c8551 #9a6d00 #2a70dc #9c50d4 #0d8191 #f4f7fa",
};

/** The terminal's colours in the present theme. The surface's come from the style sheet, so that the two cannot differ. */
export function palette(): ITheme {
  const style = getComputedStyle(document.documentElement);
  const [background, foreground, cursor] = ["--screen", "--text", "--accent"].map((name) => style.getPropertyValue(name).trim());
  const { normal, bright } = isDark() ? dark : light;
  const colours = names.flatMap((name, i) => [
    [name, normal.split(" ")[i]],
    [`bright${name.charAt(0).toUpperCase()}${name.slice(1)}`, bright.split(" ")[i]],
  ]);
  return { background, foreground, cursor, cursorAccent: background, selectionBackground: `${cursor}55`, ...Object.fromEntries(colours) };
}
