import { signal } from "@preact/signals";
import { useState } from "preact/hooks";
import { Callout } from "../components/elements";
import { formatSentence } from "../format";
import { connection, pairBrowser } from "../node/client";
import { refreshPage } from "../node/fleet";

const pairingError = signal("");

/** Returns the token or the pairing code in an address that `creatura web` has printed. */
export function findPairingCode(address: string): string | undefined {
  return /(?:\?token|#pair\?code)=(\w+)/.exec(address)?.[1];
}

export async function tryPairing(code: string): Promise<void> {
  try {
    await pairBrowser(code);
    pairingError.value = "";
    await refreshPage();
  } catch (error) {
    pairingError.value = formatSentence((error as Error).message);
    connection.value = "unpaired";
  }
}

/** Replaces every view while this browser is not paired. An installed web app has no address bar to paste into. */
export function PairingPage() {
  const [address, setAddress] = useState("");
  const submitAddress = (event: Event) => {
    event.preventDefault();
    void tryPairing(findPairingCode(address) ?? address.trim());
  };
  return (
    <main class="pairing stack">
      <span class="brand">
        <i />
        creatura
      </span>
      <h1>This browser is not paired</h1>
      <p>
        Run <code>{location.protocol === "https:" ? "creatura web --pair" : "creatura web"}</code> on the computer that
        serves this page. Open the address that it prints, or paste it here.
      </p>
      {pairingError.value && <Callout tone="bad">{pairingError.value}</Callout>}
      <form class="inline" onSubmit={submitAddress}>
        <input
          class="wide"
          required
          placeholder="The address"
          aria-label="The address"
          autocomplete="off"
          value={address}
          onInput={(event) => setAddress(event.currentTarget.value)}
        />
        <button type="submit" class="primary">
          Pair
        </button>
      </form>
    </main>
  );
}
