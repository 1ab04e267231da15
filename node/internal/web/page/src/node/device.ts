// This browser's key, with which it logs in to each run of the node.

import { get, set } from "idb-keyval";

const storageKey = "device";
const loginLabel = "creatura/1/web/login\0";

interface Credential {
  id: string;
  /** It is not extractable, so a program that takes the port can use it only while its script runs. */
  privateKey: CryptoKey;
}

/** Returns the token for the run of the node with runID, or "" if this browser was never paired. */
export async function createToken(runID: string): Promise<string> {
  const credential = await get<Credential>(storageKey);
  if (!credential) return "";
  const signature = await crypto.subtle.sign(
    "Ed25519",
    credential.privateKey,
    new TextEncoder().encode(loginLabel + runID),
  );
  return `${credential.id}.${new Uint8Array(signature).toBase64()}`;
}

/** Generates a new key, and stores it once register has returned its device id. */
export async function createCredential(register: (name: string, publicKey: string) => Promise<string>): Promise<void> {
  const { privateKey, publicKey } = await crypto.subtle.generateKey("Ed25519", false, ["sign", "verify"]);
  const encodedKey = new Uint8Array(await crypto.subtle.exportKey("raw", publicKey)).toBase64();
  const credential: Credential = { id: await register(describeBrowser(), encodedKey), privateKey };
  await set(storageKey, credential);
  // Without this, a browser may evict the key when its disk is short of space.
  if (isInstalled()) await navigator.storage.persist();
}

export async function getDeviceID(): Promise<string | undefined> {
  return (await get<Credential>(storageKey))?.id;
}

function isInstalled(): boolean {
  return matchMedia("(display-mode: standalone)").matches;
}

function describeBrowser(): string {
  const findName = (names: Record<string, string>) =>
    Object.entries(names).find(([product]) => navigator.userAgent.includes(product))?.[1];
  const browser = findName({
    Firefox: "Firefox",
    FxiOS: "Firefox",
    Edg: "Edge",
    CriOS: "Chrome",
    Chrome: "Chrome",
    Safari: "Safari",
  });
  const system = findName({
    iPhone: "iPhone",
    iPad: "iPad",
    Android: "Android",
    Windows: "Windows",
    Mac: "macOS",
    Linux: "Linux",
  });
  return `${isInstalled() ? "Web app" : (browser ?? "Browser")} on ${system ?? "an unknown system"}`;
}
