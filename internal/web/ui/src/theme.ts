import { keep, recall } from "./storage";

export type Theme = "light" | "dark" | "system";

const system = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement;

export const chosenTheme = () => (root.dataset.choice ?? "system") as Theme;
export const isDark = () => root.dataset.theme === "dark";

function apply(theme: Theme) {
  root.dataset.choice = theme;
  root.dataset.theme = theme === "system" ? (system.matches ? "dark" : "light") : theme;
  dispatchEvent(new Event("themechange"));
}

export function chooseTheme(theme: Theme) {
  keep("localStorage", "theme", theme);
  apply(theme);
}

/** Applies the stored choice, and follows the system and the browser's other tabs. */
export function followTheme() {
  const stored = () => apply(recall<Theme>("localStorage", "theme", "system"));
  stored();
  system.addEventListener("change", () => apply(chosenTheme()));
  addEventListener("storage", (event) => event.key === "berth.theme" && stored());
}
