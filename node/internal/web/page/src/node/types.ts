// The JSON forms of the types in the Go package node/api, with the fields that the page reads. A time is RFC 3339.

export type State =
  "waiting" | "failed" | "blocked" | "working" | "idle" | "dead" | "unreachable" | "handed-off" | "ended" | "released";

export interface Cell {
  cell: string;
  name: string;
  self: boolean;
  reachable: boolean;
  revoked: boolean;
  last_heard?: string;
}

export interface Author {
  author: string;
  cell?: string;
  machine: string;
  worker?: string;
  tool?: string;
}

export interface Work {
  claim: string;
  goal: string;
  state: State;
  cell: string;
  name: string;
  repo: string;
  branch: string;
  folder: string;
  tool: string;
  session: string;
  worker?: string;
  model?: string;
  activity?: string;
  reason?: string;
  updated: string;
  files?: string[];
  task?: string;
  overlaps?: { path: string; glob?: string; other: Author }[];
}

export interface Reservation {
  id: string;
  repo: string;
  glob: string;
  holder: Author & { goal?: string };
  expires: string;
}

export interface Board {
  work: Work[];
  inbox?: InboxItem[];
  reservations?: Reservation[];
  warnings?: { cell: string; name: string; time: string; text: string }[];
  caveats?: string[];
  cells: number;
  reachable: number;
}

export interface TimelineClaim extends Work {
  intervals: { cell: string; started: string; ended: string }[];
}

export interface InboxItem {
  id: string;
  key: string;
  kind: "permission" | "question" | "failed" | "blocked" | "dead" | "mention" | "finished";
  name: string;
  cell: string;
  tool: string;
  claim?: string;
  task?: string;
  goal: string;
  summary: string;
  since: string;
  answerable: boolean;
  limitation?: string;
}

export function isPrompt(item: InboxItem): boolean {
  return item.kind === "permission" || item.kind === "question";
}

export interface Question {
  text: string;
  options?: { label: string; description?: string }[];
  multiple?: boolean;
}

export interface Prompt {
  id: string;
  tool: string;
  summary: string;
  text: string;
  questions?: Question[];
}

/** Both fields are base64. */
export interface ControlKey {
  public_key: string;
  ciphertext: string;
}

export interface ItemDetails extends InboxItem {
  prompt?: Prompt;
  control_key?: ControlKey;
  fleet: string;
  self: string;
}

export interface Decision {
  verdict: "allow" | "deny" | "choice";
  message?: string;
  choices?: string[];
}

export interface Entry {
  id: string;
  cell: string;
  name: string;
  kind: string;
  time?: string;
  body: { text?: string; row?: string; reason?: string; evidence?: string; goal?: string };
  summary: string;
  displaced: boolean;
}

export interface SharedFile {
  id: string;
  name: string;
  type: string;
  folder?: boolean;
  size: number;
  readable: boolean;
  cell: string;
  from: string;
  time: string;
  claim?: string;
}

export interface UsageTotals {
  turns: number;
  input_tokens: number;
  cached_tokens: number;
  output_tokens: number;
  cost_usd: number | null;
  known_cost_usd: number;
}

export interface UsageReport {
  rows: (UsageTotals & { key: string })[];
  total: UsageTotals;
  unpriced_models?: string[];
  prices_path: string;
  limits: { machine: string; tool: string; window_minutes: number; used_percent: number; resets: string }[];
}

export interface Turn extends UsageTotals {
  time: string;
  models: string[];
  calls: number;
}

export interface SessionSummary extends UsageTotals {
  session: string;
  models: string[];
  files: { path: string; added: number; removed: number }[];
  commits: { id: string; subject: string }[];
  pull_requests: string[];
}

export interface Story {
  kind: "session" | "claim" | "task" | "cell" | "entry";
  task?: Task;
  cell?: Cell;
  claims: Work[];
  sessions: SessionSummary[];
  entries: Entry[];
  earlier?: number;
  files: SharedFile[];
}

export interface CellActivity {
  time: string;
  name: string;
  claims: number;
  turns: number;
  calls: number;
  messages: number;
  tokens: { input: number; cached: number; output: number };
}

export interface Channel {
  ref: string;
  incarnation: number;
  high_water: number;
  unread: number;
  closed_by?: string;
  link?: { provider: string; to: string };
}

export interface Message extends Author {
  id: string;
  number: number;
  text: string;
  time: string;
  mentions: string[];
  reply_to?: string;
  file?: { id: string; name: string; size: number };
  unread?: boolean;
}

export interface Shown {
  memory: string;
  address: string;
  numbers: number[];
}

export interface MessagePage {
  channel: Channel;
  messages: Message[];
  more?: boolean;
  shown?: Shown;
  caveats?: string[];
  read_only?: string;
}

export type TaskState =
  "running" | "ready" | "taken" | "blocked" | "declined" | "failed" | "done" | "cancelled" | "withdrawn";

export interface Task {
  id: string;
  goal: string;
  state: TaskState;
  holder: string;
  claim?: string;
  from: string;
  to?: string;
  to_cell?: string;
  cell?: string;
  repo?: string;
  added: string;
  note?: string;
  attempts?: { claim: string; holder: string; ended: string; reason: string }[];
  run?: { tool: string; answer: string; cost_usd: number | null; patch?: string };
  cancel_requested?: boolean;
}

export interface RunOffer {
  cell: string;
  name: string;
  repos: string[];
  tools: string[];
}

export interface RunDraft {
  prompt: string;
  command: {
    fleet: string;
    from: string;
    nonce: string;
    targets: { cell: string; repo: string; tool: string }[];
    arbiter?: string;
    /** Unix time in microseconds. */
    expires: number;
  };
  key: ControlKey;
}

export interface Hit {
  id: string;
  kind: string;
  time: string;
  cell: string;
  name: string;
  excerpt: string;
  repo?: string;
  claim?: string;
  ref?: string;
}

export interface Note extends Author {
  ref: string;
  text: string;
  time?: string;
  channel?: boolean;
}

export interface Peer {
  cell: string;
  name: string;
  peer: string;
  hub?: boolean;
  connected: boolean;
  relayed: boolean;
  round_trip_ms?: number;
  behind?: number;
  ahead?: number;
  last_sync?: string;
  problem?: string;
}

export interface Device {
  id: string;
  name: string;
  origin: string;
  paired: string;
  last_seen: string;
}

type None = Record<string, never>;
type Optional<Fields> = { [Name in keyof Fields]?: Fields[Name] | undefined };

/** The request and the response of each operation. */
export interface Methods {
  change: [{ seen: string; wait: number }, { version: string }];
  fleet: [
    { inbox: boolean; reservations: boolean },
    { change: { version: string }; board: Board; cells: Cell[]; channels: Channel[] },
  ];
  status: [None, { peers: Peer[] }];
  show: [{ id: string }, Story];
  route: [{ claim: string }, { entries: Entry[] }];
  timeline: [{ hours: number }, TimelineClaim[]];
  activity: [{ hours: number }, CellActivity[]];
  usage: [{ by: string; since: Date; zone: { start: number; offset: number }[] }, UsageReport];
  "usage.turns": [{ session: string }, Turn[]];
  search: [
    { text: string; limit: number } & Optional<{ kind: string; cell: string; repo: string; since: Date }>,
    Hit[],
  ];
  inbox: [None, InboxItem[]];
  "inbox.item": [{ id: string }, ItemDetails | null];
  "inbox.dismiss": [{ ids: string[] }, InboxItem[]];
  "prompt.answer": [{ signed: string }, None];
  read: [{ ref: string; limit: number } & Optional<{ before: string; from: string; unread: boolean }>, MessagePage];
  shown: [Shown, Channel];
  "channel.read": [{ ref: string; high_water: number }, Channel];
  post: [{ ref: string; text: string }, { delivery: "stored" | "peer" | "hub"; caveats?: string[] }];
  tasks: [{ all: boolean }, Task[]];
  "task.add": [{ goal: string; to: string }, Task];
  "task.withdraw": [{ id: string }, Task];
  "run.offers": [None, RunOffer[]];
  "run.prepare": [{ prompt: string; repo: string; on: string; tool: string }, RunDraft];
  "run.add": [{ prompt: string; signed: string }, Task];
  memories: [None, { id: string; name: string }[]];
  notes: [{ ref: string }, Note[]];
  "note.get": [{ ref: string }, Note];
  files: [None, SharedFile[]];
  file: [{ id: string }, SharedFile];
  "web.devices": [None, Device[]];
  "web.revoke": [{ id: string }, Device];
}
