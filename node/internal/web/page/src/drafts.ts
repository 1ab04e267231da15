// Input that has not been submitted yet.

import { useState } from "preact/hooks";
import { readEntryState, writeEntryState } from "./router";

/** Is useState for a value that survives a reload, but not the tab. The component must be keyed by name. */
export function useEntryState<Value>(name: string, initial: Value): [Value, (value: Value) => void] {
  const [value, setValue] = useState(() => readEntryState<Value>(name) ?? initial);
  const writeValue = (updated: Value) => {
    writeEntryState(name, updated);
    setValue(updated);
  };
  return [value, writeValue];
}

export interface Draft {
  text: string;
  setText(text: string): void;
  /**
   * Passes the text to send, and removes it from the draft if send succeeds. idempotencyKey is the same for each
   * attempt with the same text, so that one whose response was lost is not written twice.
   */
  submitText(send: (text: string, idempotencyKey: string) => Promise<string>): Promise<string>;
}

interface StoredDraft {
  text: string;
  attempt?: { text: string; idempotencyKey: string } | undefined;
}

/** A draft survives a reload and a closed tab. The component must be keyed by name. */
export function useDraft(name: string): Draft {
  const storageKey = `draft ${name}`;
  const readDraft = (): StoredDraft => JSON.parse(localStorage.getItem(storageKey) ?? '{"text":""}');
  const [shownText, setShownText] = useState(() => readDraft().text);
  const writeDraft = (draft: StoredDraft) => {
    setShownText(draft.text);
    if (draft.text) localStorage.setItem(storageKey, JSON.stringify(draft));
    else localStorage.removeItem(storageKey);
  };
  return {
    text: shownText,
    setText: (text) => writeDraft({ ...readDraft(), text }),
    async submitText(send) {
      const previous = readDraft().attempt;
      const attempt =
        previous?.text === shownText ? previous : { text: shownText, idempotencyKey: crypto.randomUUID() };
      writeDraft({ text: shownText, attempt });
      const result = await send(attempt.text, attempt.idempotencyKey);
      // The person may have typed on meanwhile.
      const { text } = readDraft();
      writeDraft({ text: text.startsWith(attempt.text) ? text.slice(attempt.text.length).trimStart() : text });
      return result;
    },
  };
}
