// The unlocked control key. It exists only in this tab's memory: it is never stored, and never sent to the node.

import { computed, effect, signal } from "@preact/signals";
import { minuteMs } from "../format";
import { createLibraryLoader } from "../libraries";
import { connection } from "../node/client";
import type { ControlKey, Decision, ItemDetails, Prompt, RunDraft } from "../node/types";

export const idleLockMinutes = 15;
const idleCheckIntervalMs = 1000;

const unlocked = signal<{ publicKey: string; signingKey: Uint8Array }>();
let lastInputAt = Date.now();

export const unlockedPublicKey = computed(() => unlocked.value?.publicKey);

const loadSigner = createLibraryLoader("signer");

export async function unlockKey(key: ControlKey, passphrase: string): Promise<void> {
  const signingKey = await (await loadSigner()).decryptKey(key, passphrase);
  lockKey();
  lastInputAt = Date.now();
  unlocked.value = { publicKey: key.public_key, signingKey };
}

export function lockKey(): void {
  unlocked.peek()?.signingKey.fill(0);
  unlocked.value = undefined;
}

function lockIfIdle(): void {
  if (Date.now() - lastInputAt >= idleLockMinutes * minuteMs) lockKey();
}

function getSigningKey(): Uint8Array {
  lockIfIdle();
  if (!unlocked.value) throw new Error("the control key is locked; enter its passphrase again");
  return unlocked.value.signingKey;
}

export async function signAnswer(shown: ItemDetails, prompt: Prompt, decision: Decision): Promise<string> {
  return (await loadSigner()).signAnswer(getSigningKey(), shown, prompt, decision);
}

export async function signRun(shown: RunDraft): Promise<string> {
  return (await loadSigner()).signRun(getSigningKey(), shown);
}

export function startIdleLock(): void {
  setInterval(lockIfIdle, idleCheckIntervalMs);
  for (const type of ["pointerdown", "keydown"]) {
    addEventListener(
      type,
      () => {
        // Timers do not run while the device sleeps, so the first input after it must not extend the deadline.
        lockIfIdle();
        lastInputAt = Date.now();
      },
      { capture: true },
    );
  }
  addEventListener("pagehide", lockKey);
  effect(() => {
    if (connection.value === "unpaired") lockKey();
  });
}
