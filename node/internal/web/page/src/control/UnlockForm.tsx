import { useState } from "preact/hooks";
import { useAction } from "../actions";
import { Callout } from "../components/elements";
import { formatSentence } from "../format";
import type { ControlKey } from "../node/types";
import { idleLockMinutes, unlockedPublicKey, unlockKey } from "./key";

export function isUnlocked(controlKey: ControlKey): boolean {
  return unlockedPublicKey.value === controlKey.public_key;
}

/** Asks for the passphrase of controlKey, unless that key is unlocked. */
export function UnlockForm({ controlKey }: { controlKey: ControlKey }) {
  const [passphrase, setPassphrase] = useState("");
  const [failureText, setFailureText] = useState("");
  const { isRunning, runAction } = useAction();
  if (isUnlocked(controlKey)) return null;

  const submitPassphrase = (event: Event) => {
    event.preventDefault();
    // The footer takes the focus, and not its first button, which a repeated Enter would press.
    const footer = (event.currentTarget as HTMLElement).closest("footer");
    void runAction(async () => {
      setPassphrase("");
      setFailureText("");
      // The decryption blocks the page, which must first show that it has begun.
      await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
      await unlockKey(controlKey, passphrase.trim()).then(
        () => footer?.focus(),
        (error: Error) => setFailureText(formatSentence(error.message)),
      );
      return "";
    });
  };
  return (
    <form class="unlock" onSubmit={submitPassphrase}>
      <div class="inline">
        <input
          class="wide"
          type="password"
          placeholder="Control passphrase"
          aria-label="Control passphrase"
          autocomplete="current-password"
          required
          value={passphrase}
          onInput={(event) => setPassphrase(event.currentTarget.value)}
        />
        <button type="submit" class="primary" disabled={isRunning}>
          {isRunning ? "Unlocking…" : "Unlock"}
        </button>
      </div>
      <div role="alert">{failureText && <Callout tone="bad">{failureText}</Callout>}</div>
      <p class="faint small">The key stays in this tab, and locks after {idleLockMinutes} minutes without input.</p>
    </form>
  );
}
