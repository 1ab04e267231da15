// Calls to the node, and the state of the connection to it.

import { signal } from "@preact/signals";
import { createCredential, createToken } from "./device";
import type { Device, Methods } from "./types";

/** How long the node holds a request for changes. It must be below unresponsiveTimeoutMs. */
export const pollTimeoutMs = 5000;
const unresponsiveTimeoutMs = 8000;
const callTimeoutMs = 30_000;
const loginStorageKey = "login";

export const connection = signal<"connected" | "offline" | "unresponsive" | "unpaired">("connected");

/** The call got no response, or this browser is not paired. The signal connection says which. */
export class ConnectionError extends Error {}

interface Login {
  runID: string;
  token: Promise<string>;
}

let login = restoreLogin(document.querySelector<HTMLMetaElement>("meta[name=run]")?.content ?? "");
let lastResponseAt = Date.now();

// A navigation aborts the pending requests. Rendering that as an outage would delay the next document.
let isUnloading = false;
addEventListener("pagehide", () => {
  isUnloading = true;
});
addEventListener("pageshow", () => {
  isUnloading = false;
});

/** Reuses the token of an earlier visit during the same run, because opening the key's database is slow. */
function restoreLogin(runID: string): Login {
  const [storedRunID, token] = localStorage.getItem(loginStorageKey)?.split(" ") ?? [];
  return storedRunID === runID && token ? { runID, token: Promise.resolve(token) } : createLogin(runID);
}

function createLogin(runID: string): Login {
  const token = createToken(runID).catch(() => "");
  void token.then((text) => localStorage.setItem(loginStorageKey, `${runID} ${text}`));
  return { runID, token };
}

/** Reports whether this browser was ever paired. It may have been revoked since. */
export async function hasCredential(): Promise<boolean> {
  return (await login.token) !== "";
}

export function getLastResponseTime(): number {
  return lastResponseAt;
}

/** A call with the idempotencyKey of an earlier one does not write again. */
export async function callNode<Method extends keyof Methods>(
  method: Method,
  request: Methods[Method][0],
  idempotencyKey = "",
): Promise<Methods[Method][1]> {
  const response = await sendAuthenticated(`/api/${method}`, {
    body: JSON.stringify(request),
    headers: { "Idempotency-Key": idempotencyKey },
    signal: AbortSignal.timeout(callTimeoutMs),
  });
  return response.json().catch(() => {
    throw new ConnectionError("The node's response was interrupted.");
  });
}

export async function downloadFile(id: string): Promise<Blob> {
  const response = await sendAuthenticated(`/files/${id}`, {});
  return response.blob().catch(() => {
    throw new Error("The transfer was interrupted. Try again to resume it.");
  });
}

/** Returns the text of a file that the node serves without a token. It bypasses the browser's cache. */
export async function downloadBundleFile(name: string): Promise<string> {
  const response = await sendRequest(`/${name}`, {
    method: "GET",
    cache: "no-store",
    signal: AbortSignal.timeout(callTimeoutMs),
  });
  await checkStatus(response);
  return response.text().catch(() => {
    throw new ConnectionError("The node's response was interrupted.");
  });
}

/** Pairs this browser by a pairing code or the token of a URL. */
export async function pairBrowser(code: string): Promise<void> {
  await createCredential(async (name, publicKey) => {
    const response = await sendRequest("/pair", { body: JSON.stringify({ code, name, public_key: publicKey }) });
    await checkStatus(response);
    const device: Device = await response.json();
    return device.id;
  });
  login = createLogin(login.runID);
  connection.value = "connected";
}

async function sendAuthenticated(path: string, options: RequestInit): Promise<Response> {
  const send = async () =>
    sendRequest(path, { ...options, headers: { ...options.headers, Authorization: `Bearer ${await login.token}` } });
  let response = await send();
  if (response.status === 401) {
    // The node has restarted, or another tab has paired this browser.
    login = createLogin(response.headers.get("Creatura-Run") ?? "");
    response = await send();
  }
  if (response.status === 401 || response.status === 403) {
    connection.value = "unpaired";
    throw new ConnectionError("This browser is not paired.");
  }
  connection.value = "connected";
  await checkStatus(response);
  return response;
}

async function sendRequest(path: string, options: RequestInit): Promise<Response> {
  const sentAt = Date.now();
  const reportSilence = (state: "offline" | "unresponsive") => {
    if (isUnloading) return;
    if (lastResponseAt <= sentAt || state === "offline") connection.value = state;
  };
  const timer = setTimeout(reportSilence, unresponsiveTimeoutMs, "unresponsive");
  const response = await fetch(path, { method: "POST", ...options }).catch(() => undefined);
  clearTimeout(timer);
  // A response without the header is a proxy's report that the node is down.
  if (!response?.headers.has("Creatura-Run")) {
    reportSilence(options.signal?.aborted ? "unresponsive" : "offline");
    throw new ConnectionError("The node did not respond.");
  }
  lastResponseAt = Date.now();
  return response;
}

async function checkStatus(response: Response): Promise<void> {
  if (response.ok) return;
  const failure: { message: string } = await response.json().catch(() => ({
    message: `the node responded with status ${response.status}; reload the page`,
  }));
  throw new Error(failure.message);
}
