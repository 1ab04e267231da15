import { useState } from "preact/hooks";
import { useAction } from "../actions";
import { Card, Facts } from "../components/elements";
import { useDraft } from "../drafts";
import { escapeInvisible, formatTime, shortenRepo } from "../format";
import { callNode } from "../node/client";
import { getMachineName } from "../node/fleet";
import type { RunDraft, RunOffer } from "../node/types";
import { formatStoryLink } from "../router";
import { signRun } from "./key";
import { isUnlocked, UnlockForm } from "./UnlockForm";

/** Starts a run in two steps: the node prepares the command, and the person signs it after reading it. */
export function RunForm({ offers }: { offers: RunOffer[] }) {
  const targets = offers.flatMap(({ cell, repos, tools }) =>
    repos.map((repo) => ({ key: `${cell} ${repo}`, cell, repo, tools })),
  );
  const prompt = useDraft("run");
  const { text: targetKey, setText: setTargetKey } = useDraft("run target");
  const { text: chosenTool, setText: setChosenTool } = useDraft("run tool");
  const [prepared, setPrepared] = useState<RunDraft>();
  const { isRunning, runAction } = useAction();
  const target = targets.find(({ key }) => key === targetKey) ?? targets[0];
  if (!target) return null;
  const tool = target.tools.includes(chosenTool) ? chosenTool : (target.tools[0] ?? "");

  const prepareRun = (event: Event) => {
    event.preventDefault();
    void runAction(async () => {
      setPrepared(await callNode("run.prepare", { prompt: prompt.text, repo: target.repo, on: target.cell, tool }));
      return "";
    });
  };
  const startRun = (shown: RunDraft) =>
    runAction(() =>
      prompt.submitText(async (_text, idempotencyKey) => {
        const task = await callNode("run.add", { prompt: shown.prompt, signed: await signRun(shown) }, idempotencyKey);
        location.hash = formatStoryLink(task.id);
        return "The run is sent.";
      }),
    );

  if (prepared) {
    return (
      <section class="card request">
        <h2>Start this run?</h2>
        <pre class="prose">{escapeInvisible(prepared.prompt)}</pre>
        <footer tabIndex={-1}>
          {prepared.command.targets.map(({ cell, repo, tool }) => (
            <Facts
              key={cell}
              items={[
                <b key="machine">{getMachineName(cell, cell)}</b>,
                escapeInvisible(repo),
                escapeInvisible(tool),
                "from its HEAD",
                `may start until ${formatTime(prepared.command.expires / 1000)}`,
              ]}
            />
          ))}
          <UnlockForm controlKey={prepared.key} />
          <div class="inline">
            <button
              type="button"
              class="primary"
              disabled={isRunning || !isUnlocked(prepared.key)}
              onClick={() => startRun(prepared)}
            >
              Start the run
            </button>
            <button type="button" onClick={() => setPrepared(undefined)}>
              Edit
            </button>
          </div>
        </footer>
      </section>
    );
  }
  return (
    <Card title="Run an agent">
      <form class="inline pad" onSubmit={prepareRun}>
        <textarea
          class="wide"
          rows={1}
          required
          placeholder="The prompt"
          aria-label="The prompt"
          value={prompt.text}
          onInput={(event) => prompt.setText(event.currentTarget.value)}
        />
        <select
          aria-label="Machine and repository"
          value={target.key}
          onChange={(event) => setTargetKey(event.currentTarget.value)}
        >
          {targets.map(({ key, cell, repo }) => (
            <option key={key} value={key}>
              {shortenRepo(repo)} on {getMachineName(cell)}
            </option>
          ))}
        </select>
        <select aria-label="Tool" value={tool} onChange={(event) => setChosenTool(event.currentTarget.value)}>
          {target.tools.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        <button type="submit" class="primary" disabled={isRunning}>
          Review
        </button>
      </form>
    </Card>
  );
}
