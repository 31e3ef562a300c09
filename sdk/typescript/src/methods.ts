// Written by scripts/sdk_methods.py from the tools' schemas. Do not edit it.

import type { CallOptions, Result } from "./types.js";

export type ReadArguments = {
  path: string;
  /** Only this function, class or heading, such as Cart.total */
  symbol?: string;
  /** From 1; negative counts from the end */
  start_line?: number;
  /** Inclusive */
  end_line?: number;
  /** Most lines */
  limit?: number;
  /** To read on in a cut line */
  start_column?: number;
  /** Default: detected */
  encoding?: string;
  /** Such as "2-5,9"; also slides, sheets or cells */
  pages?: string;
  /** A file in an archive */
  entry?: string;
  /** Show a PDF's page */
  picture?: boolean;
};
export type ReadData = {
  path?: string;
  content?: string;
  start_line?: number;
  end_line?: number;
  total_lines?: number | null;
  truncated?: boolean;
  next_line?: number | null;
  encoding?: string;
  sha256?: string | null;
  format?: string;
  width?: number;
  height?: number;
  entries?: Array<{ path: string; type: "file" | "directory" | "symlink" | "other"; size: number | null; }>;
  total?: number;
  next_offset?: number | null;
};

export type WriteArguments = {
  path: string;
  content: string;
  /** Default overwrite; create fails if the file exists */
  mode?: "overwrite" | "append" | "create";
  /** Only to convert */
  encoding?: string;
  /** Only to convert */
  line_endings?: "lf" | "crlf";
  /** Fail if the file has changed */
  expected_sha256?: string;
};
export type WriteData = {
  path: string;
  sha256: string;
  bytes: number;
  created: boolean;
  change_id: string | null;
};

export type EditArguments = {
  path: string;
  /** Must be unique, unless replace_all */
  old_text?: string;
  new_text?: string;
  replace_all?: boolean;
  /** Several replacements, in order */
  edits?: Array<{ old_text: string; new_text: string; replace_all?: boolean; }>;
  /** By line number, all as before the call */
  operations?: Array<{ type: "replace" | "insert" | "delete"; start?: number; end?: number; content?: string; cell?: number; cell_type?: "code" | "markdown" | "raw"; }>;
  /** Fail if the file has changed */
  expected_sha256?: string;
  dry_run?: boolean;
  encoding?: string;
};
export type EditData = {
  path: string;
  sha256: string;
  diff: string;
  change_id: string | null;
};

export type ApplyPatchArguments = {
  patch: string;
  dry_run?: boolean;
};
export type ApplyPatchData = {
  files: Array<string>;
  change_id: string | null;
};

export type GlobArguments = {
  /** Without a / it matches at any depth */
  pattern: string;
  /** The folder; default the workspace */
  path?: string;
  /** Take git-ignored files too */
  no_ignore?: boolean;
  /** pattern is a regex */
  regex?: boolean;
  max_depth?: number;
  offset?: number;
  limit?: number;
};
export type GlobData = {
  files: Array<string>;
  total: number;
  truncated: boolean;
  next_offset: number | null;
};

export type GrepArguments = {
  pattern: string;
  /** A folder or file; default the workspace */
  path?: string;
  /** Globs such as *.rs; !glob excludes */
  include?: Array<string>;
  literal?: boolean;
  ignore_case?: boolean;
  /** Let a match span lines */
  multiline?: boolean;
  /** Lines around each match */
  context?: number;
  output?: "matches" | "files" | "count";
  /** Take git-ignored files too */
  no_ignore?: boolean;
  offset?: number;
  limit?: number;
};
export type GrepData = {
  matches?: Array<{ path: string; line: number; column: number; text: string; before?: Array<string>; after?: Array<string>; }> | null;
  files?: Array<string> | null;
  count?: number | null;
  counts?: Array<{ path: string; count: number; }> | null;
  truncated: boolean;
  next_offset: number | null;
};

export type ListFilesArguments = {
  /** Default: the workspace */
  path?: string;
  /** All below, less what git ignores */
  recursive?: boolean;
  offset?: number;
  limit?: number;
};
export type ListFilesData = {
  entries: Array<{ path: string; type: "file" | "directory" | "symlink" | "other"; size: number | null; }>;
  total: number;
  truncated: boolean;
  next_offset: number | null;
};

export type FileOpsArguments = {
  action: "move" | "copy" | "delete" | "mkdir" | "list" | "read" | "write" | "edit" | "search";
  path?: string;
  /** move, copy */
  source?: string;
  /** move, copy: the new path, or a folder ending in / */
  destination?: string;
  /** move, copy */
  overwrite?: boolean;
  /** delete, list, search */
  recursive?: boolean;
  /** search: a glob for names */
  pattern?: string;
  /** search: pattern is a regex */
  regex?: boolean;
  /** search */
  no_ignore?: boolean;
  /** write */
  content?: string;
  /** write */
  mode?: "overwrite" | "append" | "create";
  /** write */
  line_endings?: "lf" | "crlf";
  /** read, write, edit */
  encoding?: string;
  /** write, edit */
  expected_sha256?: string;
  /** edit */
  old_text?: string;
  /** edit */
  new_text?: string;
  /** edit */
  replace_all?: boolean;
  /** edit */
  edits?: Array<{ old_text: string; new_text: string; replace_all?: boolean; }>;
  /** edit */
  operations?: Array<{ type: "replace" | "insert" | "delete"; start?: number; end?: number; content?: string; cell?: number; cell_type?: "code" | "markdown" | "raw"; }>;
  /** edit, move, copy, delete, mkdir */
  dry_run?: boolean;
  /** read */
  start_line?: number;
  /** read */
  end_line?: number;
  /** read */
  start_column?: number;
  /** read */
  pages?: string;
  /** list, search */
  offset?: number;
  /** read, list, search */
  limit?: number;
};
export type FileOpsData = {
  path?: string;
  files?: Array<string>;
  change_id?: string | null;
};

export type AtomicOpsArguments = {
  action: "search" | "replace" | "move";
  /** The folder or file to work in; default the workspace */
  path?: string;
  pattern?: string;
  /** After a regex, $1 is its first group and $$ a dollar sign */
  replacement?: string;
  /** Default regex. ast is code in which $A is any node and $$$A any list, for Rust (not inside macros), Python, JS, TS and Go */
  pattern_type?: "regex" | "literal" | "ast";
  /** Globs such as *.rs; !glob excludes */
  include?: Array<string>;
  /** move */
  source?: string;
  /** move */
  destination?: string;
  dry_run?: boolean;
};
export type AtomicOpsData = {
  files: Array<string>;
  count: number;
  change_id: string | null;
  references?: Array<{ path: string; line: number; column: number; text: string; before?: Array<string>; after?: Array<string>; }> | null;
};

export type UndoArguments = {
  /** Default: your latest */
  change_id?: string;
  /** This change and all after it */
  to?: string;
  /** Only these */
  paths?: Array<string>;
  dry_run?: boolean;
};
export type UndoData = {
  files: Array<string>;
  restored: Array<string>;
  removed: Array<string>;
  undone: string;
  undone_changes: Array<string>;
  not_covered: Array<string>;
  change_id: string | null;
};

export type ChangesArguments = {
  change_id?: string;
  /** Only those that touched these */
  paths?: Array<string>;
  limit?: number;
};
export type ChangesData = {
  changes: Array<{ change_id: string; time: string | null; caller: string | null; session: string | null; own: boolean; tool: string | null; command: string | null; path_count: number; created: Array<string>; edited: Array<string>; deleted: Array<string>; moved: Array<{ from: string; to: string; }>; not_covered: Array<string>; undone: boolean; }>;
  diff: string | null;
  truncated: boolean;
};

export type CodeArguments = {
  action: "outline" | "map" | "definition" | "references" | "hover" | "diagnostics" | "rename";
  /** A file or folder; default the workspace */
  path?: string;
  /** Such as Cart.total */
  symbol?: string;
  /** Where symbol is used */
  line?: number;
  new_name?: string;
  dry_run?: boolean;
  /** Room for the answer */
  max_tokens?: number;
};
export type CodeData = {
  items: Array<{ path: string; line: number; end_line?: number | null; name?: string | null; kind?: string | null; text: string; }>;
  server: string | null;
  truncated: boolean;
  files?: Array<string> | null;
  change_id?: string | null;
};

export type BashArguments = {
  command: string;
  /** Default: the workspace */
  cwd?: string;
  env?: Record<string, unknown>;
  /** Otherwise it is closed */
  stdin?: string;
  /** Seconds; default 120 */
  timeout?: number;
  /** Return a job_id at once */
  background?: boolean;
  /** Give it a terminal, to type into with job */
  tty?: boolean;
  /** Ask for all public hosts */
  network?: boolean;
  /** Ask for more than the sandbox gives */
  needs?: { read?: Array<string>; write?: Array<string>; hosts?: Array<string>; };
  /** Needs a person's approval */
  unsandboxed?: boolean;
  /** Wrap the result as a task's */
  run_in_subtask?: boolean;
};
export type BashData = {
  exit_code?: number | null;
  stdout?: string;
  stderr?: string;
  truncated?: boolean;
  timed_out?: boolean;
  running?: boolean;
  job_id?: string | null;
  output_path?: string | null;
  change_id?: string | null;
  sandbox?: string;
  task_id?: string;
  status?: string;
  agent?: string;
  summary?: string;
  output_kind?: string;
  output_schema?: null;
  output?: { exit_code: number | null; stdout: string; stderr: string; truncated: boolean; timed_out: boolean; running: boolean; job_id: string | null; output_path: string | null; change_id: string | null; sandbox: string; };
  error?: string | null;
  tokens?: number;
};

export type PowershellArguments = {
  command: string;
  /** Default: the workspace */
  cwd?: string;
  env?: Record<string, unknown>;
  /** Otherwise it is closed */
  stdin?: string;
  /** Seconds; default 120 */
  timeout?: number;
  /** Return a job_id at once */
  background?: boolean;
  /** Give it a terminal, to type into with job */
  tty?: boolean;
  /** Ask for all public hosts */
  network?: boolean;
  /** Ask for more than the sandbox gives */
  needs?: { read?: Array<string>; write?: Array<string>; hosts?: Array<string>; };
  /** Needs a person's approval */
  unsandboxed?: boolean;
  /** Wrap the result as a task's */
  run_in_subtask?: boolean;
};
export type PowershellData = {
  exit_code?: number | null;
  stdout?: string;
  stderr?: string;
  truncated?: boolean;
  timed_out?: boolean;
  running?: boolean;
  job_id?: string | null;
  output_path?: string | null;
  change_id?: string | null;
  sandbox?: string;
  task_id?: string;
  status?: string;
  agent?: string;
  summary?: string;
  output_kind?: string;
  output_schema?: null;
  output?: { exit_code: number | null; stdout: string; stderr: string; truncated: boolean; timed_out: boolean; running: boolean; job_id: string | null; output_path: string | null; change_id: string | null; sandbox: string; };
  error?: string | null;
  tokens?: number;
};

export type RunProcessArguments = {
  /** The program's name or path */
  command: string;
  /** Passed as they are */
  args?: Array<string>;
  /** Default: the workspace */
  cwd?: string;
  env?: Record<string, unknown>;
  /** Otherwise it is closed */
  stdin?: string;
  /** Seconds; default 120 */
  timeout?: number;
  /** Return a job_id at once */
  background?: boolean;
  /** Give it a terminal, to type into with job */
  tty?: boolean;
  /** Ask for all public hosts */
  network?: boolean;
  /** Ask for more than the sandbox gives */
  needs?: { read?: Array<string>; write?: Array<string>; hosts?: Array<string>; };
  /** Needs a person's approval */
  unsandboxed?: boolean;
  /** Wrap the result as a task's */
  run_in_subtask?: boolean;
};
export type RunProcessData = {
  exit_code?: number | null;
  stdout?: string;
  stderr?: string;
  truncated?: boolean;
  timed_out?: boolean;
  running?: boolean;
  job_id?: string | null;
  output_path?: string | null;
  change_id?: string | null;
  sandbox?: string;
  task_id?: string;
  status?: string;
  agent?: string;
  summary?: string;
  output_kind?: string;
  output_schema?: null;
  output?: { exit_code: number | null; stdout: string; stderr: string; truncated: boolean; timed_out: boolean; running: boolean; job_id: string | null; output_path: string | null; change_id: string | null; sandbox: string; };
  error?: string | null;
  tokens?: number;
};

export type CodeExecArguments = {
  language: "shell" | "python" | "javascript";
  code: string;
  /** Default: the workspace */
  cwd?: string;
  env?: Record<string, unknown>;
  /** Otherwise it is closed */
  stdin?: string;
  /** Seconds; default 120 */
  timeout?: number;
  /** Return a job_id at once */
  background?: boolean;
  /** Give it a terminal, to type into with job */
  tty?: boolean;
  /** Ask for all public hosts */
  network?: boolean;
  /** Ask for more than the sandbox gives */
  needs?: { read?: Array<string>; write?: Array<string>; hosts?: Array<string>; };
  /** Needs a person's approval */
  unsandboxed?: boolean;
  /** Wrap the result as a task's */
  run_in_subtask?: boolean;
};
export type CodeExecData = {
  exit_code?: number | null;
  stdout?: string;
  stderr?: string;
  truncated?: boolean;
  timed_out?: boolean;
  running?: boolean;
  job_id?: string | null;
  output_path?: string | null;
  change_id?: string | null;
  sandbox?: string;
  task_id?: string;
  status?: string;
  agent?: string;
  summary?: string;
  output_kind?: string;
  output_schema?: null;
  output?: { exit_code: number | null; stdout: string; stderr: string; truncated: boolean; timed_out: boolean; running: boolean; job_id: string | null; output_path: string | null; change_id: string | null; sandbox: string; };
  error?: string | null;
  tokens?: number;
};

export type JobArguments = {
  action: "list" | "read" | "write" | "wait" | "kill";
  job_id?: string;
  /** write: end a line with \n */
  input?: string;
  /** Seconds to wait */
  timeout?: number;
  /** wait: only until new output matches this regex */
  until?: string;
  /** wait: only until it listens there */
  port?: number;
};
export type JobData = {
  exit_code?: number | null;
  stdout?: string;
  stderr?: string;
  truncated?: boolean;
  timed_out?: boolean;
  running?: boolean;
  job_id?: string | null;
  output_path?: string | null;
  change_id?: string | null;
  sandbox?: string;
  reached?: boolean | null;
  jobs?: Array<{ job_id: string; command: string; running: boolean; exit_code: number | null; }>;
};

export type GitStatusArguments = {
  /** Only this folder or file; default the workspace */
  path?: string;
};
export type GitStatusData = {
  branch: string | null;
  operation: string | null;
  output: string;
};

export type GitDiffArguments = {
  /** Only this folder or file; default the workspace */
  path?: string;
  /** Show what is staged */
  staged?: boolean;
  /** A commit, branch or range to compare with */
  base?: string;
};
export type GitDiffData = {
  output: string;
};

export type ExecuteArguments = {
  /** The body of an async function */
  code: string;
  /** Seconds; default 10 */
  timeout?: number;
};
export type ExecuteData = {
  value: unknown;
  logs: Array<string>;
  calls: number;
};

export type WebFetchArguments = {
  url: string;
  method?: "GET" | "HEAD" | "POST" | "PUT" | "PATCH" | "DELETE" | "OPTIONS";
  headers?: Record<string, unknown>;
  body?: string;
  format?: "markdown" | "text" | "html";
  /** full keeps navigation and hidden parts */
  extract?: "main" | "full";
  /** Save the body there instead; relative to file_cache_dir */
  download_path?: string;
  /** Credentials named in the settings */
  auth_profile?: string;
  /** Seconds; default 30 */
  timeout?: number;
};
export type WebFetchData = {
  status: number;
  url: string;
  content_type: string;
  title: string | null;
  content: string;
  truncated: boolean;
  output_path: string | null;
  path: string | null;
  change_id?: string | null;
};

export type WebSearchArguments = {
  query: string;
  /** Default 5 */
  max_results?: number;
  /** A provider other than the default */
  engine?: string;
};
export type WebSearchData = {
  results: Array<{ title: string; url: string; snippet: string; }>;
  provider: string;
};

export type YoutubeArguments = {
  /** A link to the video, or its id */
  url: string;
  /** Such as en or pt-BR; the nearest is taken. Default: the spoken one */
  language?: string;
};
export type YoutubeData = {
  video_id: string;
  title: string;
  channel: string;
  description: string;
  duration_seconds: number;
  language: string;
  languages: Array<string>;
  automatic: boolean;
  transcript: string;
  truncated: boolean;
  output_path: string | null;
};

export type MemorySaveArguments = {
  content: string;
  title?: string;
  /** Such as decision, preference or bugfix */
  type?: string;
  tags?: Array<string>;
  /** Saving under the same key replaces the entry */
  key?: string;
  /** personal is seen from every workspace */
  scope?: "project" | "personal";
  kind?: "fact" | "transcript";
  /** The conversation; default: this session */
  thread?: string;
};
export type MemorySaveData = {
  id: string;
  action: "created" | "updated" | "duplicate";
};

export type MemorySearchArguments = {
  /** A question or some words */
  query: string;
  /** Default 10 */
  limit?: number;
  type?: string;
  tags?: Array<string>;
  scope?: "project" | "personal";
  max_tokens?: number;
  /** Match words only */
  lexical?: boolean;
};
export type MemorySearchData = {
  results: Array<{ id: string; title: string | null; snippet: string; kind: "fact" | "transcript"; score: number; type: string | null; tags: Array<string>; scope: "project" | "personal"; updated: string; }>;
  mode: "hybrid" | "lexical";
  unembedded: number;
};

export type MemoryGetArguments = {
  /** Or the entry's key */
  id: string;
  /** The byte to go on from, in a long entry */
  offset?: number;
};
export type MemoryGetData = {
  id: string;
  kind: "fact" | "transcript";
  project: string | null;
  thread: string;
  key: string | null;
  title: string | null;
  type: string | null;
  tags: Array<string>;
  content: string;
  pinned: boolean;
  forgotten: boolean;
  created: string;
  updated: string;
  scope: "project" | "personal";
};

export type MemoryContextArguments = {
  /** Default 1500 */
  max_tokens?: number;
};
export type MemoryContextData = {
  context: string;
};

export type MemoryTimelineArguments = {
  id: string;
  /** Default 3, at most 50 */
  before?: number;
  /** Default 3, at most 50 */
  after?: number;
};
export type MemoryTimelineData = {
  entries: Array<{ id: string; kind: "fact" | "transcript"; project: string | null; thread: string; key: string | null; title: string | null; type: string | null; tags: Array<string>; content: string; pinned: boolean; forgotten: boolean; created: string; updated: string; scope: "project" | "personal"; }>;
  thread: string;
};

export type MemoryPinArguments = {
  id: string;
  /** false unpins */
  pinned?: boolean;
};
export type MemoryPinData = {
  id: string;
  pinned: boolean;
};

export type MemoryForgetArguments = {
  id: string;
  /** Erase it from the disk for good, such as for a secret. It also works on a hidden one */
  hard?: boolean;
};
export type MemoryForgetData = {
  id: string;
  forgotten: boolean;
  erased: boolean;
};

export type MemoryBrowseArguments = {
  /** list (default) gives the latest first. read gives one id, or a thread from its start */
  action?: "list" | "tags" | "types" | "threads" | "read";
  id?: string;
  thread?: string;
  type?: string;
  tags?: Array<string>;
  scope?: "project" | "personal";
  kind?: "fact" | "transcript";
  pinned?: boolean;
  /** Show the hidden entries instead */
  forgotten?: boolean;
  /** Default 20, at most 100 */
  limit?: number;
  offset?: number;
};
export type MemoryBrowseData = {
  id?: string;
  kind?: "fact" | "transcript";
  project?: string | null;
  thread?: string;
  key?: string | null;
  title?: string | null;
  type?: string | null;
  tags?: Array<string> | Array<{ name: string; count: number; }>;
  content?: string;
  pinned?: boolean;
  forgotten?: boolean;
  created?: string;
  updated?: string;
  scope?: "project" | "personal";
  total?: number;
  next_offset?: number | null;
  entries?: Array<{ id: string; kind: "fact" | "transcript"; project: string | null; thread: string; key: string | null; title: string | null; type: string | null; tags: Array<string>; content: string; pinned: boolean; forgotten: boolean; created: string; updated: string; scope: "project" | "personal"; }>;
  types?: Array<{ name: string; count: number; }>;
  threads?: Array<{ name: string; count: number; }>;
};

export type BrowserArguments = {
  action: "start" | "stop" | "open_tab" | "close_tab" | "list_tabs" | "navigate" | "back" | "forward" | "reload" | "resize" | "snapshot" | "screenshot" | "click" | "hover" | "drag" | "type" | "fill" | "press" | "select" | "select_text" | "upload" | "scroll" | "wait" | "dialog" | "evaluate" | "console" | "network";
  /** Default: the current tab */
  tab_id?: string;
  url?: string;
  /** From snapshot, such as e12 */
  ref_id?: string;
  /** CSS, in place of ref_id */
  selector?: string;
  /** An element's visible text or label, in place of ref_id */
  label?: string;
  /** Pixels in the window, or from the element's top left corner */
  x?: number;
  y?: number;
  /** To type, fill in, select, wait for, answer a prompt with, or look for in a snapshot or in network's URLs; for press a key such as Enter or Control+a */
  text?: string;
  /** fill: several at once */
  fields?: Array<{ ref_id?: string; selector?: string; label?: string; text: string; }>;
  /** drag: where to */
  to_ref_id?: string;
  to_selector?: string;
  to_label?: string;
  to_x?: number;
  to_y?: number;
  /** drag: [x, y] points in the window to pass, as for drawing */
  via?: Array<Array<number>>;
  button?: "left" | "right" | "middle";
  /** click: 2 for a double click; press: how often */
  count?: number;
  /** click: keys to hold, such as Shift */
  modifiers?: Array<string>;
  /** resize */
  width?: number;
  height?: number;
  /** select: several options */
  values?: Array<string>;
  /** upload */
  paths?: Array<string>;
  /** evaluate: an expression, statements or a function, which gets the element */
  js?: string;
  /** scroll: up, down, left, right, top or bottom */
  direction?: string;
  /** dialog: false dismisses it */
  accept?: boolean;
  full_page?: boolean;
  /** screenshot: draw the refs on it */
  marks?: boolean;
  /** snapshot: the line to go on from */
  offset?: number;
  /** start; default true */
  headless?: boolean;
  /** start: a name under which sign-ins are kept */
  profile?: string;
  /** With url: credentials named in the settings */
  auth_profile?: string;
  /** Seconds to wait for an element (default 5), a page or a script (20) */
  timeout?: number;
};
export type BrowserData = {
  events?: Array<string> | null;
  started?: boolean;
  stopped?: boolean;
  tabs?: Array<{ tab_id: string; title: string | null; url: string; current: boolean; }>;
  tab_id?: string;
  title?: string;
  url?: string;
  status?: number | null;
  snapshot?: string;
  truncated?: boolean;
  next_offset?: number | null;
  path?: string;
  value?: unknown;
  messages?: Array<string>;
  requests?: Array<string>;
  changes?: Array<string>;
};

export type DesktopArguments = {
  action: "screenshot" | "snapshot" | "ax_tree" | "ocr" | "window_list" | "click" | "double_click" | "drag" | "hover" | "scroll" | "type_text" | "key_combo" | "paste" | "launch_app" | "focus_window";
  /** From snapshot; or give x and y */
  ref?: string;
  x?: number;
  y?: number;
  /** left, middle or right */
  button?: string;
  /** drag: where to */
  end_ref?: string;
  end_x?: number;
  end_y?: number;
  duration_ms?: number;
  /** scroll, in pixels; positive is right or down */
  delta_x?: number;
  delta_y?: number;
  text?: string;
  /** key_combo, such as ["ctrl", "s"] */
  keys?: Array<string>;
  /** To launch, or to limit a snapshot to: a name, or on macOS a bundle id */
  app?: string;
  window_id?: number;
  /** screenshot, ocr */
  region?: { x: number; y: number; width: number; height: number; };
  /** ocr: a PNG to read in place of the screen */
  image_base64?: string;
  max_depth?: number;
  include_non_interactive?: boolean;
};
export type DesktopData = {
  available?: boolean;
  path?: string;
  width?: number;
  height?: number;
  snapshot?: string;
  lines?: Array<{ text: string; x: number; y: number; }>;
  windows?: Array<{ id: number; title: string; app: string; x: number; y: number; width: number; height: number; focused: boolean; }>;
  message?: string;
};

export type SnapshotCaptureArguments = {
  /** window is the one that has the focus */
  target: "window" | "screen" | "region";
  region?: { x: number; y: number; width: number; height: number; };
  /** Default true */
  include_ax?: boolean;
  /** Its text, by OCR */
  include_vision?: boolean;
  include_image?: boolean;
};
export type SnapshotCaptureData = {
  region?: { x: number; y: number; width: number; height: number; } | null;
  available?: boolean;
  ax_tree?: { available: boolean; } | { available: boolean; message: string; } | null;
  vision?: { available: boolean; } | { available: boolean; message: string; } | null;
  image?: { available: boolean; } | { available: boolean; message: string; } | null;
  message?: string;
};

export type VisionArguments = {
  action: "ocr" | "understand";
  /** A path, a URL or base64 */
  image: string;
  /** understand: the question */
  prompt?: string;
  /** For Tesseract, such as deu+fra; default eng */
  language?: string;
  /** Default: as the settings order them */
  provider?: string;
};
export type VisionData = {
  provider: string;
};

export type ImageGenerateArguments = {
  prompt: string;
  /** Such as 1024x1024 */
  size?: string;
  /** Default: as the settings order them */
  provider?: string;
  /** Default: in the file cache */
  output_path?: string;
};
export type ImageGenerateData = {
  width: number;
  height: number;
  provider: string;
  path: string;
};

export type SpeechGenerateArguments = {
  text: string;
  /** The provider's name for it; for espeak-ng a language such as de */
  voice?: string;
  /** Default wav; ogg is Opus, as voice messages need */
  format?: "wav" | "ogg" | "opus" | "mp3";
  /** Default: as the settings order them */
  provider?: string;
  /** Default: in the file cache */
  output_path?: string;
};
export type SpeechGenerateData = {
  format: string;
  seconds: number | null;
  provider: string;
  path: string;
};

export type PdfGenerateArguments = {
  /** Markdown, with tables and pictures */
  content: string;
  /** report has a cover with contents; letter keeps line breaks */
  template?: "default" | "report" | "letter";
  title?: string;
  /** Default a4 */
  page_size?: "a3" | "a4" | "a5" | "letter" | "legal";
  /** Default: in the file cache */
  output_path?: string;
};
export type PdfGenerateData = {
  pages: number;
  warnings: Array<string>;
  path: string;
};

export type MessageArguments = {
  action: "send" | "reply" | "edit" | "delete" | "react";
  /** telegram:CHAT or slack:CHANNEL; default: the current chat */
  channel?: string;
  /** Markdown; for react, the emoji */
  content?: string;
  message_id?: string;
};
export type MessageData = {
  channel: string;
  message_id: number | string | null;
  message_ids: Array<number | string | null>;
};

export type MessageReactArguments = {
  /** On Telegram the emoji, on Slack its name */
  emoji: string;
  /** Default: the message that is being answered */
  message_id?: string;
  /** telegram:CHAT or slack:CHANNEL; default: the current chat */
  channel?: string;
  /** Telegram's large animation */
  is_big?: boolean;
};
export type MessageReactData = {
  channel: string;
  message_id: number | string | null;
  message_ids: Array<number | string | null>;
};

export type TelegramSendFileArguments = {
  /** In file_cache_dir */
  path: string;
  caption?: string;
  filename?: string;
  /** Default: the current chat */
  chat_id?: string;
};
export type TelegramSendFileData = {
  channel: string;
  message_id: number | string | null;
  message_ids: Array<number | string | null>;
};

export type TelegramSendPhotoArguments = {
  /** In file_cache_dir */
  path: string;
  caption?: string;
  filename?: string;
  /** Default: the current chat */
  chat_id?: string;
};
export type TelegramSendPhotoData = {
  channel: string;
  message_id: number | string | null;
  message_ids: Array<number | string | null>;
};

export type TelegramSendVoiceArguments = {
  /** In file_cache_dir */
  path: string;
  caption?: string;
  filename?: string;
  /** Default: the current chat */
  chat_id?: string;
};
export type TelegramSendVoiceData = {
  channel: string;
  message_id: number | string | null;
  message_ids: Array<number | string | null>;
};

export type ContactsSendArguments = {
  /** Or the nickname, from file_state_dir/contacts/ACTIVE.md */
  contact_id: string;
  /** Markdown */
  message: string;
};
export type ContactsSendData = {
  channel: string;
  message_id: number | string | null;
  message_ids: Array<number | string | null>;
};

export type TodoUpdateArguments = {
  action: "add" | "complete" | "add_recurring" | "list";
  /** The item; for complete, words of it */
  content?: string;
  /** Whom it concerns; add needs it, if only as [] */
  people?: Array<string>;
  /** Where the heartbeat sees to it, such as tg:-100123; default: the current chat */
  chat_id?: string;
  /** add_recurring: such as 2031-01-31 09:00 */
  next?: string;
  /** daily, weekly, every N days or every N hours */
  repeat?: string;
  /** Such as Asia/Tokyo; default: the machine's */
  tz?: string;
};
export type TodoUpdateData = {
  entry: string | null;
  open_count: number;
  done_count: number;
  open?: Array<{ entry: string; notes: string; chat_id: string | null; }> | null;
};

export type SkillSearchArguments = {
  /** Default: all */
  query?: string;
};
export type SkillSearchData = {
  skills: Array<{ name: string; description: string; }>;
  skipped: Array<string>;
};

export type SkillLoadArguments = {
  name: string;
  /** The byte to go on from, in a long skill */
  offset?: number;
};
export type SkillLoadData = {
  name: string;
  root: string;
  instructions: string;
  resources: Array<string>;
};

export type SkillResourceArguments = {
  /** The skill */
  name: string;
  /** Relative to the skill's root */
  path: string;
  /** The byte to go on from, in a long file */
  offset?: number;
};
export type SkillResourceData = {
  path: string;
  content: string;
};

export type ContextExplainArguments = {
  /** A file or folder, which need not exist yet; default: the workspace */
  path?: string;
};
export type ContextExplainData = {
  scopes: Array<{ path: string; content: string; }>;
};

export type PluginInstallArguments = {
  /** npm:PACKAGE[@VERSION] or the URL of an MCP server, or a folder of drop-in tools or skills */
  spec: string;
  /** Default: from spec */
  name?: string;
  /** For an npm server's command line */
  args?: Array<string>;
  /** For an npm server. Write a secret as ${VARIABLE} */
  env?: Record<string, unknown>;
};
export type PluginInstallData = {
  name: string;
  path: string | null;
  config_entry: { command?: string | null; url?: string | null; args?: Array<string> | null; env?: Record<string, unknown> | null; } | { source: string; folders: Array<string>; };
};

export type McpReadResourceArguments = {
  /** server:URI, or server: for the list */
  uri: string;
};
export type McpReadResourceData = {
  resources?: Array<unknown>;
  content?: string;
  mime_type?: string | null;
};

export type McpGetPromptArguments = {
  /** server:prompt, or server: for the list */
  name: string;
  arguments?: Record<string, unknown>;
};
export type McpGetPromptData = {
  prompts?: Array<unknown>;
  description?: string | null;
  messages?: Array<{ role: string; content: string; }>;
};

export type SpawnArguments = {
  /** The whole task: it sees nothing of your conversation */
  prompt: string;
  /** Return a task_id at once, for task_wait */
  background?: boolean;
  /** Go on with this finished task, under its own options */
  task_id?: string;
  /** The only tools that it may use; default: yours */
  tools?: Array<string>;
  /** A few words on what it is for */
  description?: string;
  /** explore and plan can only read */
  agent_type?: "general" | "explore" | "plan";
  model?: string;
  thinking?: boolean;
  /** A JSON Schema for its answer (as JSON text) */
  output_schema?: string;
  /** What progress shows: calls, also their output, or only stages */
  observe_profile?: "default" | "long_shell" | "web_extract";
  /** Seconds; default 600 */
  timeout?: number;
};
export type SpawnData = {
  task_id: string;
  status: "queued" | "running" | "done" | "failed" | "cancelled";
  agent: string;
  summary: string;
  output_kind: string;
  output_schema: unknown;
  output: unknown;
  error: string | null;
  tokens: number;
};

export type TaskStatusArguments = {
  task_id: string;
};
export type TaskStatusData = {
  task_id: string;
  status: "queued" | "running" | "done" | "failed" | "cancelled";
  agent: string;
  summary: string;
  output_kind: string;
  output_schema: unknown;
  output: unknown;
  error: string | null;
  tokens: number;
};

export type TaskWaitArguments = {
  task_id: string;
  /** Seconds; the task goes on after them */
  timeout?: number;
};
export type TaskWaitData = {
  task_id: string;
  status: "queued" | "running" | "done" | "failed" | "cancelled";
  agent: string;
  summary: string;
  output_kind: string;
  output_schema: unknown;
  output: unknown;
  error: string | null;
  tokens: number;
};

export type SendMessageArguments = {
  task_id: string;
  message: string;
};
export type SendMessageData = {
  task_id: string;
  status: "queued" | "running" | "done" | "failed" | "cancelled";
  agent: string;
  summary: string;
  output_kind: string;
  output_schema: unknown;
  output: unknown;
  error: string | null;
  tokens: number;
};

export type TaskCancelArguments = {
  task_id: string;
};
export type TaskCancelData = {
  task_id: string;
  status: "queued" | "running" | "done" | "failed" | "cancelled";
  agent: string;
  summary: string;
  output_kind: string;
  output_schema: unknown;
  output: unknown;
  error: string | null;
  tokens: number;
};

export type AcpSpawnArguments = {
  /** Its name in the settings */
  agent: string;
  prompt: string;
  /** Default: the workspace */
  cwd?: string;
};
export type AcpSpawnData = {
  task_id: string;
  status: "queued" | "running" | "done" | "failed" | "cancelled";
  agent: string;
  summary: string;
  output_kind: string;
  output_schema: unknown;
  output: unknown;
  error: string | null;
  tokens: number;
};

export type PlanCreateArguments = {
  task: string;
  /** Default 6 */
  max_steps?: number;
};
export type PlanCreateData = {
  plan: { summary: string; steps: Array<{ step: string; status: string; }>; risks: Array<string>; questions: Array<string>; };
};

export type AskUserArguments = {
  question?: string;
  /** Answers to choose from */
  options?: Array<string>;
  /** Up to 4, in place of question */
  questions?: Array<{ question: string; header?: string; options?: Array<string>; multi_select?: boolean; }>;
};
export type AskUserData = {
  answers: Array<string | Array<string>>;
};

export type CanvasShowArguments = {
  /** For image a path, a data: URL or base64; for table CSV, JSON or Markdown. HTML can load nothing from elsewhere */
  content: string;
  /** Default markdown */
  type?: "markdown" | "html" | "svg" | "image" | "code" | "table";
  title?: string;
};
export type CanvasShowData = {
  path: string;
  url: string;
};

export type ListToolsArguments = {
  /** Only this group */
  category?: string;
  /** What you want to do */
  query?: string;
};
export type ListToolsData = {
  tools: Array<{ name: string; group: string; description: string; }>;
};

export type GetToolSchemaArguments = {
  tool_name: string;
};
export type GetToolSchemaData = {
  name: string;
  description: string;
  input_schema: unknown;
  output_schema?: unknown;
  off?: string | null;
};

export type CallToolArguments = {
  name: string;
  /** The tool's arguments */
  arguments?: Record<string, unknown>;
};
export type CallToolData = {
};

export abstract class Methods {
  abstract call<Data>(tool: string, args?: object, options?: CallOptions): Promise<Result<Data>>;

  /** Read a text file with line numbers, a picture, PDF, office file, mail, archive or notebook. Up to 2000 lines a call; the result says how to go on. */
  read(args: ReadArguments, options?: CallOptions) {
    return this.call<ReadData>("read", args, options);
  }

  /** Create, overwrite or append to a file; folders are made. An existing file keeps its encoding and line endings. */
  write(args: WriteArguments, options?: CallOptions) {
    return this.call<WriteData>("write", args, options);
  }

  /** Change part of a file, or a notebook's cells: give old_text and new_text, or edits, or operations. All apply or none; other bytes stay. */
  edit(args: EditArguments, options?: CallOptions) {
    return this.call<EditData>("edit", args, options);
  }

  /** Apply a unified diff, git diff or *** Begin Patch block to any number of files, all or nothing. Hunk counts may be off. */
  applyPatch(args: ApplyPatchArguments, options?: CallOptions) {
    return this.call<ApplyPatchData>("apply_patch", args, options);
  }

  /** Find files by name, such as *.rs or src/** /*.{ts,tsx}. Sorted by path. */
  glob(args: GlobArguments, options?: CallOptions) {
    return this.call<GlobData>("glob", args, options);
  }

  /** Search file contents with a regex, as ripgrep does. Sorted by path, then line. */
  grep(args: GrepArguments, options?: CallOptions) {
    return this.call<GrepData>("grep", args, options);
  }

  /** List a folder: files with their sizes in bytes, and folders. */
  listFiles(args: ListFilesArguments = {}, options?: CallOptions) {
    return this.call<ListFilesData>("list_files", args, options);
  }

  /** Move, copy or delete a file or folder, or make a folder; undo takes it back. The actions list, read, write, edit and search are list_files, read, write, edit and glob. */
  fileOps(args: FileOpsArguments, options?: CallOptions) {
    return this.call<FileOpsData>("file_ops", args, options);
  }

  /** Search or replace across many files, all or nothing, in any encoding. Or move a file and see what still refers to it. */
  atomicOps(args: AtomicOpsArguments, options?: CallOptions) {
    return this.call<AtomicOpsData>("atomic_ops", args, options);
  }

  /** Take back what a tool or a command changed, git's state too. Repeat it to go further back. */
  undo(args: UndoArguments = {}, options?: CallOptions) {
    return this.call<UndoData>("undo", args, options);
  }

  /** List what tools and commands have changed, or with change_id show its diff. */
  changes(args: ChangesArguments = {}, options?: CallOptions) {
    return this.call<ChangesData>("changes", args, options);
  }

  /** Understand code: outline a file, map a folder, get a symbol's definition, references or type (hover), a path's diagnostics, or rename a symbol everywhere. It uses a language server if there is one. */
  code(args: CodeArguments, options?: CallOptions) {
    return this.call<CodeData>("code", args, options);
  }

  /** Run a shell command in a sandbox. Each call is a new shell. A slow one, or what it leaves running, becomes a job. */
  bash(args: BashArguments, options?: CallOptions) {
    return this.call<BashData>("bash", args, options);
  }

  /** Run PowerShell commands, in a sandbox where there is one. A slow one, or what it leaves running, becomes a job. */
  powershell(args: PowershellArguments, options?: CallOptions) {
    return this.call<PowershellData>("powershell", args, options);
  }

  /** Run one program with a list of arguments, with no shell and so no quoting, in a sandbox. */
  runProcess(args: RunProcessArguments, options?: CallOptions) {
    return this.call<RunProcessData>("run_process", args, options);
  }

  /** Run a snippet of Python, JavaScript (Node) or shell code in a sandbox. */
  codeExec(args: CodeExecArguments, options?: CallOptions) {
    return this.call<CodeExecData>("code_exec", args, options);
  }

  /** Follow a running command: read or wait for its new output, write to its terminal, kill it, or list all. */
  job(args: JobArguments, options?: CallOptions) {
    return this.call<JobData>("job", args, options);
  }

  /** Show the branch, a rebase or merge in progress, and the changed files, as git status --porcelain does. */
  gitStatus(args: GitStatusArguments = {}, options?: CallOptions) {
    return this.call<GitStatusData>("git_status", args, options);
  }

  /** Show a unified diff of a git repository's unstaged changes, its staged ones, or all since a commit. */
  gitDiff(args: GitDiffArguments = {}, options?: CallOptions) {
    return this.call<GitDiffData>("git_diff", args, options);
  }

  /** Chain tool calls in JavaScript and return only the answer. `await callTool(name, args)` gives a tool's data (read: content; glob: files; grep: matches; bash: stdout; check truncated), or throws an error with code. Up to 200 calls, also in parallel. console.log works; there are no imports, files or network. */
  execute(args: ExecuteArguments, options?: CallOptions) {
    return this.call<ExecuteData>("execute", args, options);
  }

  /** Fetch a URL. A page comes back as Markdown of its main content, a document as text, JSON as it is. A long one is saved, to read on in. */
  webFetch(args: WebFetchArguments, options?: CallOptions) {
    return this.call<WebFetchData>("web_fetch", args, options);
  }

  /** Search the web. Gives titles, URLs and snippets; web_fetch reads a result. */
  webSearch(args: WebSearchArguments, options?: CallOptions) {
    return this.call<WebSearchData>("web_search", args, options);
  }

  /** Get a YouTube video's details and its transcript with timestamps. */
  youtube(args: YoutubeArguments, options?: CallOptions) {
    return this.call<YoutubeData>("youtube", args, options);
  }

  /** Remember a fact for later sessions. Write it so that it stands alone. */
  memorySave(args: MemorySaveArguments, options?: CallOptions) {
    return this.call<MemorySaveData>("memory_save", args, options);
  }

  /** Search what earlier sessions saved, best match first. memory_get gives a whole entry. */
  memorySearch(args: MemorySearchArguments, options?: CallOptions) {
    return this.call<MemorySearchData>("memory_search", args, options);
  }

  /** Read one whole memory. */
  memoryGet(args: MemoryGetArguments, options?: CallOptions) {
    return this.call<MemoryGetData>("memory_get", args, options);
  }

  /** What to know at the start of a session: the pinned memories, then the latest. */
  memoryContext(args: MemoryContextArguments = {}, options?: CallOptions) {
    return this.call<MemoryContextData>("memory_context", args, options);
  }

  /** Show a memory among those saved before and after it in the same conversation. */
  memoryTimeline(args: MemoryTimelineArguments, options?: CallOptions) {
    return this.call<MemoryTimelineData>("memory_timeline", args, options);
  }

  /** Pin a memory, so that memory_context always starts with it. */
  memoryPin(args: MemoryPinArguments, options?: CallOptions) {
    return this.call<MemoryPinData>("memory_pin", args, options);
  }

  /** Hide a memory that is wrong or stale, or erase it. */
  memoryForget(args: MemoryForgetArguments, options?: CallOptions) {
    return this.call<MemoryForgetData>("memory_forget", args, options);
  }

  /** Go through the memories without a query: list or read them, or count their tags, types or threads. */
  memoryBrowse(args: MemoryBrowseArguments = {}, options?: CallOptions) {
    return this.call<MemoryBrowseData>("memory_browse", args, options);
  }

  /** Use a real browser, for pages that need scripts, a sign-in or clicks. open_tab, then snapshot, which gives each control a ref_id to act on. Actions wait for their target, and show what changed, with new refs. */
  browser(args: BrowserArguments, options?: CallOptions) {
    return this.call<BrowserData>("browser", args, options);
  }

  /** See and use the user's desktop. snapshot gives each control a ref; click, type_text and the others take that, or x and y. */
  desktop(args: DesktopArguments, options?: CallOptions) {
    return this.call<DesktopData>("desktop", args, options);
  }

  /** Capture a window, the screen or a region: its controls, and if asked its text and a picture. */
  snapshotCapture(args: SnapshotCaptureArguments, options?: CallOptions) {
    return this.call<SnapshotCaptureData>("snapshot_capture", args, options);
  }

  /** Get the text in a picture (ocr), or have a vision model answer about it (understand). */
  vision(args: VisionArguments, options?: CallOptions) {
    return this.call<VisionData>("vision", args, options);
  }

  /** Make a picture from a description, and save it. */
  imageGenerate(args: ImageGenerateArguments, options?: CallOptions) {
    return this.call<ImageGenerateData>("image_generate", args, options);
  }

  /** Speak a text into a sound file. */
  speechGenerate(args: SpeechGenerateArguments, options?: CallOptions) {
    return this.call<SpeechGenerateData>("speech_generate", args, options);
  }

  /** Typeset Markdown as a PDF, and save it. */
  pdfGenerate(args: PdfGenerateArguments, options?: CallOptions) {
    return this.call<PdfGenerateData>("pdf_generate", args, options);
  }

  /** Send, answer, edit, delete or react to a chat message. Long text is split. */
  message(args: MessageArguments, options?: CallOptions) {
    return this.call<MessageData>("message", args, options);
  }

  /** React to a chat message with an emoji. */
  messageReact(args: MessageReactArguments, options?: CallOptions) {
    return this.call<MessageReactData>("message_react", args, options);
  }

  /** Send a file of up to 50 MB to a Telegram chat. */
  telegramSendFile(args: TelegramSendFileArguments, options?: CallOptions) {
    return this.call<TelegramSendFileData>("telegram_send_file", args, options);
  }

  /** Send a photo of up to 10 MB to a Telegram chat. */
  telegramSendPhoto(args: TelegramSendPhotoArguments, options?: CallOptions) {
    return this.call<TelegramSendPhotoData>("telegram_send_photo", args, options);
  }

  /** Send a voice message of up to 50 MB to a Telegram chat. */
  telegramSendVoice(args: TelegramSendVoiceArguments, options?: CallOptions) {
    return this.call<TelegramSendVoiceData>("telegram_send_voice", args, options);
  }

  /** Send a message to a contact, on Telegram, Slack or LINE as their profile says. */
  contactsSend(args: ContactsSendArguments, options?: CallOptions) {
    return this.call<ContactsSendData>("contacts_send", args, options);
  }

  /** Keep the user's lasting todo list: add, complete or list items, or add a recurring one. */
  todoUpdate(args: TodoUpdateArguments, options?: CallOptions) {
    return this.call<TodoUpdateData>("todo_update", args, options);
  }

  /** Find skills: instructions for a kind of task. skill_load gives one. */
  skillSearch(args: SkillSearchArguments = {}, options?: CallOptions) {
    return this.call<SkillSearchData>("skill_search", args, options);
  }

  /** Get a skill's instructions. skill_resource reads the files that they name. */
  skillLoad(args: SkillLoadArguments, options?: CallOptions) {
    return this.call<SkillLoadData>("skill_load", args, options);
  }

  /** Read a text file that belongs to a skill. */
  skillResource(args: SkillResourceArguments, options?: CallOptions) {
    return this.call<SkillResourceData>("skill_resource", args, options);
  }

  /** Show the AGENTS.md instructions that apply to a path. The closest comes last, and wins. */
  contextExplain(args: ContextExplainArguments = {}, options?: CallOptions) {
    return this.call<ContextExplainData>("context_explain", args, options);
  }

  /** Add an MCP server, drop-in tools or skills to toolrack. A person must approve it. */
  pluginInstall(args: PluginInstallArguments, options?: CallOptions) {
    return this.call<PluginInstallData>("plugin_install", args, options);
  }

  /** Read a resource of a connected MCP server, or list them. */
  mcpReadResource(args: McpReadResourceArguments, options?: CallOptions) {
    return this.call<McpReadResourceData>("mcp_read_resource", args, options);
  }

  /** Get a prompt of a connected MCP server, or list them. */
  mcpGetPrompt(args: McpGetPromptArguments, options?: CallOptions) {
    return this.call<McpGetPromptData>("mcp_get_prompt", args, options);
  }

  /** Hand a task to a sub-agent with its own context, and get only its answer. Several can run at once. By default it cannot run commands. */
  spawn(args: SpawnArguments, options?: CallOptions) {
    return this.call<SpawnData>("spawn", args, options);
  }

  /** How a sub-agent's task stands, and its result if it has ended. */
  taskStatus(args: TaskStatusArguments, options?: CallOptions) {
    return this.call<TaskStatusData>("task_status", args, options);
  }

  /** Wait for a sub-agent's task to end, and get its result. */
  taskWait(args: TaskWaitArguments, options?: CallOptions) {
    return this.call<TaskWaitData>("task_wait", args, options);
  }

  /** Tell a sub-agent more. A running one reads it between turns; a finished one goes on in the background. */
  sendMessage(args: SendMessageArguments, options?: CallOptions) {
    return this.call<SendMessageData>("send_message", args, options);
  }

  /** Stop a sub-agent's task, and all that it has started. */
  taskCancel(args: TaskCancelArguments, options?: CallOptions) {
    return this.call<TaskCancelData>("task_cancel", args, options);
  }

  /** Hand a task to another agent program that the settings name, and get its answer. */
  acpSpawn(args: AcpSpawnArguments, options?: CallOptions) {
    return this.call<AcpSpawnData>("acp_spawn", args, options);
  }

  /** Have the model break a task into steps, with its risks and open questions. */
  planCreate(args: PlanCreateArguments, options?: CallOptions) {
    return this.call<PlanCreateData>("plan_create", args, options);
  }

  /** Ask the user up to 4 questions, when you cannot go on without the answer. */
  askUser(args: AskUserArguments = {}, options?: CallOptions) {
    return this.call<AskUserData>("ask_user", args, options);
  }

  /** Show the user a document, page, picture or table in the console, and save it as a file. */
  canvasShow(args: CanvasShowArguments, options?: CallOptions) {
    return this.call<CanvasShowData>("canvas_show", args, options);
  }

  /** Find more tools than those listed, best match first. Use them through call_tool. */
  listTools(args: ListToolsArguments = {}, options?: CallOptions) {
    return this.call<ListToolsData>("list_tools", args, options);
  }

  /** Get a tool's description and arguments. */
  getToolSchema(args: GetToolSchemaArguments, options?: CallOptions) {
    return this.call<GetToolSchemaData>("get_tool_schema", args, options);
  }

  /** Call a tool found by list_tools. */
  callTool(args: CallToolArguments, options?: CallOptions) {
    return this.call<CallToolData>("call_tool", args, options);
  }
}
