import { render } from "preact";
import { App, handleShortcut } from "./App";
import { startIdleLock } from "./control/key";
import { preserveFocus } from "./focus";
import { connection, hasCredential } from "./node/client";
import { followChanges, loadInitialFleet, refreshPage } from "./node/fleet";
import { registerWorker, startNotifications } from "./notifications";
import { replaceLink, route, startRouter } from "./router";
import { applyTheme } from "./theme";
import { findPairingCode, tryPairing } from "./views/PairingPage";

/** The frame waits this long for the first data, so that both are usually laid out at once. */
const firstLoadTimeoutMs = 300;
/** Work that the first view does not need waits this long. */
const deferredWorkDelayMs = 300;

/** Loads the fleet. If this browser is not paired and the URL has a code, it pairs the browser first. */
async function logIn(): Promise<void> {
  const code = findPairingCode(location.href);
  if (await hasCredential()) await loadInitialFleet();
  else if (!code) connection.value = "unpaired";
  if (code && (connection.value === "unpaired" || !(await hasCredential()))) await tryPairing(code);
  setTimeout(removePairingCode, deferredWorkDelayMs);
}

/** A bookmark must not keep the code. */
function removePairingCode(): void {
  if (findPairingCode(location.href)) replaceLink(route.peek().view === "pair" ? "" : location.hash);
}

/** The document does not link the manifest itself, because loading it and its icon would delay the first view. */
function linkManifest(): void {
  document.head.append(
    Object.assign(document.createElement("link"), { rel: "manifest", href: "/manifest.webmanifest" }),
  );
}

async function startPage(root: HTMLElement): Promise<void> {
  applyTheme();
  startRouter();
  startIdleLock();
  startNotifications();
  preserveFocus(root);
  addEventListener("keydown", handleShortcut);
  addEventListener("hashchange", () => route.peek().view === "pair" && logIn());
  const login = logIn();
  await Promise.race([login, new Promise((resolve) => setTimeout(resolve, firstLoadTimeoutMs))]);
  render(<App />, root);
  addEventListener("focus", refreshPage);
  setTimeout(linkManifest, deferredWorkDelayMs);
  if (location.protocol === "https:" && "serviceWorker" in navigator) setTimeout(registerWorker, deferredWorkDelayMs);
  await login;
  await followChanges();
}

void startPage(document.getElementById("app") as HTMLElement);
