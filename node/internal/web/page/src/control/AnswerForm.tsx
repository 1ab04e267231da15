import { useAction } from "../actions";
import { useEntryState } from "../drafts";
import { escapeInvisible } from "../format";
import { callNode } from "../node/client";
import { getMachineName } from "../node/fleet";
import type { ControlKey, Decision, ItemDetails, Prompt, Question } from "../node/types";
import { signAnswer } from "./key";
import { isUnlocked, UnlockForm } from "./UnlockForm";

const verdictTexts = { allow: "Allowed once", deny: "Denied", choice: "Answered" };

/** The options that are selected for one question, and the person's own text. */
interface Selection {
  labels: string[];
  text: string;
}

interface AnswerFormProps {
  item: ItemDetails;
  prompt: Prompt;
  /** It is undefined if the prompt cannot be answered here. The form then only shows the questions. */
  controlKey: ControlKey | undefined;
  onAnswered(): void;
}

export function AnswerForm({ item, prompt, controlKey, onAnswered }: AnswerFormProps) {
  const questions = prompt.questions ?? [];
  const [selections, setSelections] = useEntryState<Selection[]>(
    `selections ${prompt.id}`,
    questions.map(() => ({ labels: [], text: "" })),
  );
  const [message, setMessage] = useEntryState(`denial ${prompt.id}`, "");
  const { isRunning, runAction } = useAction();
  const choices = selections.map(({ labels, text }) => [...labels, text.trim()].filter(Boolean).join(", "));
  const isDisabled = isRunning || !controlKey || !isUnlocked(controlKey);

  const sendDecision = (decision: Decision) =>
    runAction(async () => {
      await callNode("prompt.answer", { signed: await signAnswer(item, prompt, decision) });
      onAnswered();
      return `${verdictTexts[decision.verdict]} on ${getMachineName(item.cell, item.name)}.`;
    });
  const denyOnEnter = (event: KeyboardEvent) => {
    if (event.key === "Enter" && !event.isComposing && message && !isDisabled)
      void sendDecision({ verdict: "deny", message });
  };
  return (
    <>
      {questions.map((question, index) => (
        <QuestionField
          key={index}
          question={question}
          selection={selections[index] ?? { labels: [], text: "" }}
          isDisabled={!controlKey}
          onChange={(selection) => setSelections(selections.with(index, selection))}
        />
      ))}
      {controlKey && (
        <footer tabIndex={-1}>
          <UnlockForm controlKey={controlKey} />
          <div class="inline">
            {questions.length > 0 ? (
              <button
                type="button"
                class="primary"
                disabled={isDisabled || choices.includes("")}
                onClick={() => sendDecision({ verdict: "choice", choices })}
              >
                Answer
              </button>
            ) : (
              <button
                type="button"
                class="primary"
                disabled={isDisabled}
                onClick={() => sendDecision({ verdict: "allow" })}
              >
                Allow once
              </button>
            )}
            <button type="button" disabled={isDisabled} onClick={() => sendDecision({ verdict: "deny", message })}>
              Deny
            </button>
            <input
              class="wide"
              placeholder="If you deny: a message for the agent"
              aria-label="Message for a denial"
              value={message}
              onInput={(event) => setMessage(event.currentTarget.value)}
              onKeyDown={denyOnEnter}
            />
          </div>
        </footer>
      )}
    </>
  );
}

interface QuestionFieldProps {
  question: Question;
  selection: Selection;
  isDisabled: boolean;
  onChange(selection: Selection): void;
}

function QuestionField({ question, selection, isDisabled, onChange }: QuestionFieldProps) {
  const { options = [], multiple } = question;
  const toggleOption = (label: string) => {
    if (!multiple) return onChange({ labels: [label], text: "" });
    const labels = options
      .map((option) => option.label)
      .filter((other) => selection.labels.includes(other) !== (other === label));
    onChange({ ...selection, labels });
  };
  return (
    <fieldset disabled={isDisabled}>
      <legend>{escapeInvisible(question.text)}</legend>
      {options.map(({ label, description }) => (
        <label key={label}>
          <input
            type={multiple ? "checkbox" : "radio"}
            checked={selection.labels.includes(label)}
            onChange={() => toggleOption(label)}
          />
          <span>
            <b>{escapeInvisible(label)}</b> <span class="faint">{escapeInvisible(description ?? "")}</span>
          </span>
        </label>
      ))}
      <input
        placeholder="Your own answer"
        aria-label="Your own answer"
        value={selection.text}
        onInput={(event) => onChange({ labels: multiple ? selection.labels : [], text: event.currentTarget.value })}
      />
    </fieldset>
  );
}
