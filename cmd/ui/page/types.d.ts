// What the server sends, as cmd/ui/page_json.cpp and readings.cpp make it. Only the linter reads this.

interface Reading<T> {
  /** Absent before the first read, and kept from the last good one after a failure. */
  value?: T;
  age_seconds: number | null;
  /** How long the read in flight has taken so far. */
  waiting_seconds: number;
  error: string | null;
}

interface State {
  revision: number;
  engine: string;
  /** Its value is null or absent if no controller has published. */
  status: Reading<Status | null>;
  events: Reading<HistoryEvent[]>;
  cluster: Reading<Cluster>;
  plan: Reading<Plan>;
  findings: Reading<Finding[]>;
}

interface Status {
  state: string;
  leader_hostname: string;
  age_seconds: number;
  controller: { healthy?: boolean; detail: string };
  queue_depths: Record<string, number>;
  nodes: { id: string; memory_percent?: number }[];
  moves: Move[];
  copies: Copy[];
  drains: Drain[];
  kept: { service: string; nodes: string }[];
  passes: Pass[];
  finished_drains: FinishedDrain[];
  notes: string[];
}

interface Copy {
  services: string[];
  from: string;
  to: string;
  step: string;
  bytes: number;
  bytes_done: number;
  bytes_per_second: number;
  expected_pause_seconds: number;
  waits_for: string;
  age_seconds: number;
}

interface Move {
  service: string;
  from: string;
  to: string;
  step: string;
  age_seconds: number;
}

interface Drain {
  node: string;
  hostname: string;
  step: string;
  tasks_left: number;
  age_seconds: number;
  rollouts: string[];
}

interface FinishedDrain {
  time: string;
  hostname: string;
  status: string;
  moved: number;
  seconds: number;
}

interface Pass {
  number: number;
  trigger: string;
  started: string;
  exit_reason: string;
  succeeded: boolean;
  moved: number;
  failed: number;
}

interface HistoryEvent {
  time: string;
  type: string;
  message: string;
  severity: string;
  service?: string;
  node?: string;
  from?: string;
  to?: string;
}

interface Cluster {
  nodes: ClusterNode[];
  unplaced: TaskGroup[];
}

interface ClusterNode {
  id: string;
  hostname: string;
  role: "leader" | "manager" | "worker";
  availability: "active" | "pause" | "drain";
  state: "ready" | "down" | "unknown";
  tasks: TaskGroup[];
}

interface TaskGroup {
  service: string;
  phase: "starting" | "running" | "stopping";
  count: number;
}

interface Plan {
  nodes: PlannedNode[];
  moves: { service: string; from: string; to: string; interrupts: boolean }[];
  skipped: { service: string; reason: string; advice: string }[];
  notes: string[];
}

interface PlannedNode {
  hostname: string;
  before: number;
  after: number;
  memory_before?: number;
  memory_after?: number;
}

interface Finding {
  severity: string;
  service?: string;
  node?: string;
  reason: string;
  advice: string;
}

// What the page's own files share.

/** A string is always shown as text. Whatever is false or empty is left out. */
type Child = Node | string | false | null | undefined | Child[];

/** Whether any of the names matches what the user has typed. */
type Filter = (...names: (string | undefined)[]) => boolean;

type Tone = "good" | "busy" | "warn" | "bad" | "plain";
