// Writes that the person starts, and the toast that reports their result.

import { signal } from "@preact/signals";
import { useRef, useState } from "preact/hooks";
import { formatSentence } from "./format";
import { refreshPage } from "./node/fleet";

const successToastTTLMs = 4000;
const failureToastTTLMs = 15_000;

export const toast = signal<{ text: string; isFailure: boolean }>();

function showToast(text: string, isFailure: boolean): void {
  const shown = { text, isFailure };
  toast.value = shown;
  setTimeout(
    () => {
      if (toast.value === shown) toast.value = undefined;
    },
    isFailure ? failureToastTTLMs : successToastTTLMs,
  );
}

/** Returns the text of the toast, or "" for none. */
type Action = () => Promise<string>;

/** runAction does nothing while an earlier action of the same component is running. */
export function useAction(): { isRunning: boolean; runAction: (action: Action) => Promise<void> } {
  const [isRunning, setIsRunning] = useState(false);
  const isLocked = useRef(false);
  const runAction = async (action: Action) => {
    if (isLocked.current) return;
    isLocked.current = true;
    setIsRunning(true);
    try {
      const text = await action();
      toast.value = undefined;
      if (text) showToast(text, false);
    } catch (error) {
      showToast(formatSentence((error as Error).message), true);
    }
    isLocked.current = false;
    setIsRunning(false);
    await refreshPage();
  };
  return { isRunning, runAction };
}
