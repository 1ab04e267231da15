// Written by `creatura setup`, which replaces this file. `creatura setup --remove` deletes it.
import { execFile } from "node:child_process"

const record = RECORD
const attention = ATTENTION
const guard = GUARD
const ask = ASK

const isServer = process.argv.some((argument) => ["serve", "web", "acp"].includes(argument))

// run resolves to what the hook answered. Whatever goes wrong, it answers nothing.
const run = ([program, ...args], payload, options = { timeout: 10000 }) =>
  new Promise((resolve) => {
    const child = execFile(program, args, { ...options, windowsHide: true }, (_, stdout) => resolve(stdout))
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify(payload))
  }).then(JSON.parse).catch(() => ({}))

export const Creatura = async ({ client, directory }) => {
  const parents = new Map()
  const news = new Map()
  const titles = new Map()
  const running = new Set()
  const open = new Set()
  // The sessions that have begun no tool call since they were last idle.
  const stopped = new Set()
  const root = (id) => (parents.has(id) ? root(parents.get(id)) : id)
  const payload = (name, id, rest) => ({ hook_event_name: name, session_id: root(id), cwd: directory, session_title: titles.get(root(id)), ...rest })
  const edited = ({ filePath, patchText } = {}) => ({ filePath, patchText })

  // Events are recorded one at a time, since OpenCode does not wait for one before it sends the next.
  let recorded = Promise.resolve()
  const tell = (...event) => (recorded = recorded.then(() => run(record, payload(...event))))

  // The public client has no call for a question, nor for the message of a rejection.
  const post = (url, body) => client._client.post({ url, body })
  const dialogs = new Map()
  const splitChoice = ({ multiple, options }, choice) => {
    const labels = choice.split(", ")
    return multiple && labels.every((label) => options.some((option) => option.label === label)) ? labels : [choice]
  }
  const relayDialog = async (type, { id, sessionID, permission, patterns, metadata, questions }) => {
    // A session shows its dialogs one at a time, oldest first.
    const earlier = [...dialogs.values()].filter((dialog) => root(dialog.sessionID) === root(sessionID))
    const controller = Object.assign(new AbortController(), { sessionID })
    controller.closed = new Promise((resolve) => controller.signal.addEventListener("abort", resolve))
    controller.closed.then(() => dialogs.delete(id))
    dialogs.set(id, controller)
    await Promise.all(earlier.map((dialog) => dialog.closed))
    if (controller.signal.aborted) return
    const request = { tool_name: permission, tool_input: questions ? { questions } : { ...metadata, patterns } }
    const { verdict, message, choices } = await run(ask, payload(type, sessionID, request), { signal: controller.signal })
    if (verdict === "choice") await post(`/question/${id}/reply`, { answers: choices.map((choice, i) => splitChoice(questions[i], choice)) })
    else if (verdict && questions) await post(`/question/${id}/reject`)
    else if (verdict) await post(`/permission/${id}/reply`, { reply: verdict === "allow" ? "once" : "reject", message })
  }

  return {
    event: async ({ event: { type, properties = {} } }) => {
      const id = properties.sessionID ?? properties.info?.id
      if (type === "permission.asked" || type === "question.asked") relayDialog(type, properties).catch(() => {})
      if (/\.(replied|rejected)$/.test(type)) dialogs.get(properties.requestID)?.abort()
      if (type === "session.idle") stopped.add(id)
      if (type === "session.idle") for (const dialog of dialogs.values()) if (dialog.sessionID === id) dialog.abort()
      if (type === "session.created" && properties.info?.parentID) parents.set(id, properties.info.parentID)
      // A terminal shows one session, so a new one, as after /clear, ends those that are idle. A prompt resumes them.
      if (type === "session.created" && !properties.info?.parentID && !isServer) {
        for (const other of open) if (other !== id && !running.has(other) && open.delete(other)) tell("dispose", other)
      }
      // A session has a placeholder as its title until one is generated.
      const title = type === "session.updated" && !parents.has(id) && properties.info?.title
      if (title && title !== titles.get(id) && !title.startsWith("New session - ")) {
        titles.set(id, title)
        await tell(type, id)
      }
      // OpenCode repeats session.idle after an interruption or an error.
      const isEnd = (type === "session.idle" && running.delete(id)) || (type === "session.deleted" && open.delete(id))
      if (isEnd || /\.(asked|replied|rejected)$/.test(type)) await tell(type, id)
    },
    "chat.message": async ({ sessionID, model }, { parts }) => {
      if (parents.has(sessionID)) return
      running.add(sessionID)
      open.add(sessionID)
      const output = { parts: parts.filter((part) => part.type === "text" && !part.synthetic) }
      await tell("chat.message", sessionID, { output, model: model?.modelID })
      news.set(sessionID, (await run(attention, payload("chat.message", sessionID))).hookSpecificOutput?.additionalContext)
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      if (news.get(sessionID)) system.push(news.get(sessionID))
    },
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      stopped.delete(sessionID)
      if (tool.startsWith("creatura_")) args.session = root(sessionID)
      if (!["write", "edit", "multiedit", "patch", "apply_patch"].includes(tool)) return
      const { reason } = await run(guard, payload("tool.execute.before", sessionID, { input: { tool, args: edited(args) } }))
      if (reason) throw new Error(reason)
    },
    "tool.execute.after": async ({ tool, sessionID, args }) => {
      // An interrupted call can return after the end of its turn, and would make the session look busy again.
      if (stopped.has(sessionID)) return
      await tell("tool.execute.after", sessionID, { input: { tool, args: edited(args) } })
    },
    "shell.env": async ({ sessionID }, { env }) => {
      if (sessionID) env.OPENCODE_SESSION_ID = root(sessionID)
    },
    dispose: async () => {
      for (const dialog of dialogs.values()) dialog.abort()
      for (const id of open) tell("dispose", id)
      await recorded
    },
  }
}
