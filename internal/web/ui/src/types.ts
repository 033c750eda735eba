// The fields of ../../openapi.json that the pages use.

export interface Workspace {
  name: string;
  state: string;
  sessions: number;
  created: string;
  expires: string | null;
  deletes?: string;
  problem?: string;
  setup_problem?: string;
  setup_task?: string;
  image: string;
  template?: string;
  maker?: string;
  shared?: string[];
  memory: number;
  cpu_seconds: number;
  disk: number;
}

export interface Ending {
  reason?: string;
  exit?: number;
  signal?: string;
}

export interface Session extends Ending {
  id: string;
  workspace: string;
  user: string;
  kind: "terminal" | "command" | "task" | "sftp";
  name: string;
  state: "running" | "ended";
  started: string;
  expires: string | null;
  rows?: number;
  cols?: number;
  printed?: number;
  attached?: number;
  parked?: boolean;
}

export interface Reading {
  text: string;
  next: number;
  skipped: number;
  notes?: { text: string }[];
}

export interface InboxRequest {
  id: string;
  kind: "approval" | "input" | "http" | "network";
  workspace: string;
  user: string;
  program?: string;
  session?: string;
  directory?: string;
  command?: string;
  prompt?: string;
  hidden?: boolean;
  family: string;
  reason: string;
  created: string;
  expires: string;
  credential?: string;
  remember?: string[];
}

export interface Entry extends Ending {
  time: string;
  user: string;
  by: "person" | "agent";
  program?: string;
  session?: string;
  command: string;
  directory: string;
  duration_ms: number;
  tail?: string;
  reconstructed: boolean;
}

export interface AuditRecord {
  seq: number;
  time: string;
  event: string;
  user?: string;
  workspace?: string;
  [field: string]: string | number | undefined;
}

export type Verdict = { time: string; state: string } & (
  | { ok: true; records: number; first: number; last: number; head: string }
  | { ok: false; seq: number; file: string; line: number; problem: string }
);

export interface Presence {
  user: string;
  workspace: string;
  session: string;
  kind: string;
  opened: string | null;
  closed: string | null;
  reason?: string;
  attached?: string[];
}

export interface Activity {
  user: string;
  program?: string;
  workspace: string;
  commands: number;
  failed: number;
  refused: number;
  files: number;
  last_ran?: string[];
  last_failed?: string[];
  last_refused?: string[];
  problem?: string;
}

export interface Checkpoint {
  id: string;
  name: string;
  time: string;
  user: string;
  program?: string;
  session: string;
  cause: string;
  files: number;
}

export interface Change {
  path: string;
  change: "added" | "modified" | "deleted";
}

export interface Difference {
  changes: Change[];
  patch: string;
  more: boolean;
  total?: number;
  message?: string;
}

export interface Rewound {
  files: number;
  changes: Change[];
  conflicts?: string[];
  unsure?: string[];
  refused?: boolean;
  left?: string[];
}

export interface Template {
  name: string;
  description: string;
}

export interface Preview {
  id: string;
  port: number;
  user: string;
  with?: string[];
  expires: string;
  url?: string;
}

export interface Account {
  name: string;
  role: string;
  owner?: string;
  workspaces: string[];
  policy: string;
  source: string;
  obstacle?: string;
}

export interface AddedAccount {
  name: string;
  ssh_config: string;
  known_hosts: string;
  identity_file: string;
  command: string;
  private_key?: string;
}

export interface Credential {
  name: string;
  hosts: string[];
  source: string;
}
