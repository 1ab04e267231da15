import { useAction } from "../actions";
import { Age, Badge, Card, CellOptions, EmptyState, Facts, Heading, Loaded } from "../components/elements";
import { Markdown } from "../components/Markdown";
import { RunForm } from "../control/RunForm";
import { useDraft } from "../drafts";
import { formatDollars, shortenID, shortenRepo } from "../format";
import { callNode } from "../node/client";
import { disambiguateName } from "../node/fleet";
import { useQuery } from "../node/queries";
import type { Task, TaskState } from "../node/types";
import { formatStoryLink, updateParams } from "../router";
import type { ViewProps } from "./props";

const closedPageTaskCount = 10;
/** A release is final, and only a redaction changes its evidence. */
const evidenceReloadIntervalMs = 60_000;
const closedStates: TaskState[] = ["done", "failed", "cancelled", "withdrawn"];
const openColumns: [title: string, states: TaskState[]][] = [
  ["Ready", ["ready"]],
  ["In progress", ["taken", "running"]],
  ["Blocked or declined", ["blocked", "declined"]],
];

export function TasksView({ params }: ViewProps) {
  const result = useQuery("tasks", () => callNode("tasks", { all: true }));
  const { data: offers = [] } = useQuery("offers", () => callNode("run.offers", {}));
  const closedLimit = Number(params.closed) || closedPageTaskCount;
  return (
    <>
      <Heading title="Tasks" />
      <TaskForm />
      <RunForm offers={offers} />
      <Loaded result={result}>
        {(tasks) => {
          if (tasks.length === 0) {
            return (
              <EmptyState title="No tasks">
                An agent takes one with <code>creatura task take</code>, or through its MCP tools. After{" "}
                <code>creatura control enable --run DIR</code> on a computer, you can start runs there from this page.
              </EmptyState>
            );
          }
          const closed = tasks
            .filter((task) => closedStates.includes(task.state))
            .sort((a, b) => Date.parse(b.added) - Date.parse(a.added));
          return (
            <div class="columns">
              {openColumns.map(([title, states]) => {
                const members = tasks.filter((task) => states.includes(task.state));
                return (
                  <Card key={title} title={title} detail={members.length}>
                    {members.map((task) => (
                      <TaskRow key={task.id} task={task} />
                    ))}
                  </Card>
                );
              })}
              <Card title="Closed" detail={closed.length}>
                {closed.slice(0, closedLimit).map((task) => (
                  <TaskRow key={task.id} task={task} />
                ))}
                {closed.length > closedLimit && (
                  <button
                    type="button"
                    class="more"
                    onClick={() => updateParams({ closed: `${closedLimit + closedPageTaskCount}` })}
                  >
                    Earlier tasks
                  </button>
                )}
              </Card>
            </div>
          );
        }}
      </Loaded>
    </>
  );
}

function TaskForm() {
  const goal = useDraft("task");
  const { text: assignee, setText: setAssignee } = useDraft("task assignee");
  const { isRunning, runAction } = useAction();
  const addTask = (event: Event) => {
    event.preventDefault();
    void runAction(() =>
      goal.submitText(async (text, idempotencyKey) => {
        await callNode("task.add", { goal: text, to: assignee }, idempotencyKey);
        return "The task is on offer.";
      }),
    );
  };
  return (
    <form class="inline" onSubmit={addTask}>
      <input
        class="wide"
        required
        placeholder="What should be done?"
        aria-label="What should be done?"
        autocomplete="off"
        value={goal.text}
        onInput={(event) => goal.setText(event.currentTarget.value)}
      />
      <select aria-label="For" value={assignee} onChange={(event) => setAssignee(event.currentTarget.value)}>
        <CellOptions emptyLabel="For anyone" />
      </select>
      <button type="submit" class="primary" disabled={isRunning}>
        Add
      </button>
    </form>
  );
}

function TaskRow({ task }: { task: Task }) {
  return (
    <div class="task">
      <a href={formatStoryLink(task.id)} data-focus-key={task.id}>
        {task.goal}
      </a>
      <CancelButton task={task} isCompact />
      <TaskStatus task={task} />
    </div>
  );
}

/** Withdraws a task, which cancels it if it is a run. */
export function CancelButton({ task, isCompact = false }: { task: Task; isCompact?: boolean }) {
  const { runAction } = useAction();
  if (closedStates.includes(task.state) || task.cancel_requested) return null;
  const label = task.run ? "Cancel the run" : "Withdraw the task";
  const withdrawTask = () =>
    runAction(async () => {
      if (!confirm(`${label}?`)) return "";
      await callNode("task.withdraw", { id: task.id });
      return task.run ? "The run is being cancelled." : "The task is withdrawn.";
    });
  return (
    <button
      type="button"
      class={isCompact ? "quiet" : ""}
      title={label}
      aria-label={`${label}: ${task.goal}`}
      onClick={withdrawTask}
    >
      {isCompact ? "✕" : label}
    </button>
  );
}

function TaskStatus({ task }: { task: Task }) {
  const { run } = task;
  return (
    <div class="summary">
      <Facts
        items={[
          <Badge key="state" state={task.state} />,
          task.holder && `by ${disambiguateName(task.holder, task.cell)}`,
          !task.holder &&
            task.to &&
            `${task.state === "declined" ? "by" : "for"} ${disambiguateName(task.to, task.to_cell)}`,
          shortenRepo(task.repo),
          run?.tool,
          typeof run?.cost_usd === "number" && formatDollars(run.cost_usd),
          !task.holder && <code key="id">{shortenID(task.id)}</code>,
          <Age key="age" time={task.added} suffix=" old" />,
        ]}
      />
      {task.note && <p class="prose outcome">{task.note}</p>}
      {task.state === "done" && task.claim && !run && <Evidence claim={task.claim} />}
    </div>
  );
}

function Evidence({ claim }: { claim: string }) {
  const { data } = useQuery(claim, () => callNode("route", { claim }), { minIntervalMs: evidenceReloadIntervalMs });
  const evidence = data?.entries.findLast((entry) => entry.kind === "release")?.body.evidence;
  return evidence ? <p class="prose outcome">{evidence}</p> : null;
}

export function TaskDetails({ task }: { task: Task }) {
  return (
    <>
      <TaskStatus task={task} />
      {task.run?.answer && (
        <Card title="Answer">
          <div class="pad">
            <Markdown text={task.run.answer} />
          </div>
        </Card>
      )}
      {task.run?.patch && (
        <p class="faint">
          <code>creatura task apply {shortenID(task.id)}</code> applies its changes to a clone.
        </p>
      )}
    </>
  );
}
