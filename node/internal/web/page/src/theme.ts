// The color scheme, which follows the system's until the person chooses one.

const storageKey = "theme";

export function applyTheme(): void {
  document.documentElement.style.colorScheme = localStorage.getItem(storageKey) ?? "";
}

export function toggleTheme(): void {
  const systemTheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  localStorage.setItem(storageKey, (localStorage.getItem(storageKey) ?? systemTheme) === "dark" ? "light" : "dark");
  applyTheme();
}
