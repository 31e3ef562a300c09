"""Written by scripts/sdk_methods.py from the tools' schemas. Do not edit it."""

from typing import Any, Literal, TypeVar

from ._types import Json, Result

Kind = TypeVar("Kind", bound=Result)


class ReadResult(Result):
    """From `read`."""

    path: str | None
    content: str | None
    start_line: int | None
    end_line: int | None
    total_lines: int | None
    truncated: bool | None
    next_line: int | None
    encoding: str | None
    sha256: str | None
    format: str | None
    width: int | None
    height: int | None
    entries: list[Json] | None
    total: int | None
    next_offset: int | None


class WriteResult(Result):
    """From `write`."""

    path: str
    sha256: str
    bytes: int
    created: bool
    change_id: str | None


class EditResult(Result):
    """From `edit`."""

    path: str
    sha256: str
    diff: str
    change_id: str | None


class ApplyPatchResult(Result):
    """From `apply_patch`."""

    files: list[str]
    change_id: str | None


class GlobResult(Result):
    """From `glob`."""

    files: list[str]
    total: int
    truncated: bool
    next_offset: int | None


class GrepResult(Result):
    """From `grep`."""

    matches: list[Json] | None
    files: list[str] | None
    count: int | None
    counts: list[Json] | None
    truncated: bool
    next_offset: int | None


class ListFilesResult(Result):
    """From `list_files`."""

    entries: list[Json]
    total: int
    truncated: bool
    next_offset: int | None


class FileOpsResult(Result):
    """From `file_ops`."""

    path: str | None
    files: list[str] | None
    change_id: str | None


class AtomicOpsResult(Result):
    """From `atomic_ops`."""

    files: list[str]
    count: int
    change_id: str | None
    references: list[Json] | None


class UndoResult(Result):
    """From `undo`."""

    files: list[str]
    restored: list[str]
    removed: list[str]
    undone: str
    undone_changes: list[str]
    not_covered: list[str]
    change_id: str | None


class ChangesResult(Result):
    """From `changes`."""

    changes: list[Json]
    diff: str | None
    truncated: bool


class CodeResult(Result):
    """From `code`."""

    items: list[Json]
    server: str | None
    truncated: bool
    files: list[str] | None
    change_id: str | None


class BashResult(Result):
    """From `bash`."""

    exit_code: int | None
    stdout: str | None
    stderr: str | None
    truncated: bool | None
    timed_out: bool | None
    running: bool | None
    job_id: str | None
    output_path: str | None
    change_id: str | None
    sandbox: str | None
    task_id: str | None
    status: str | None
    agent: str | None
    summary: str | None
    output_kind: str | None
    output_schema: None
    output: Json | None
    error: str | None
    tokens: int | None


class PowershellResult(Result):
    """From `powershell`."""

    exit_code: int | None
    stdout: str | None
    stderr: str | None
    truncated: bool | None
    timed_out: bool | None
    running: bool | None
    job_id: str | None
    output_path: str | None
    change_id: str | None
    sandbox: str | None
    task_id: str | None
    status: str | None
    agent: str | None
    summary: str | None
    output_kind: str | None
    output_schema: None
    output: Json | None
    error: str | None
    tokens: int | None


class RunProcessResult(Result):
    """From `run_process`."""

    exit_code: int | None
    stdout: str | None
    stderr: str | None
    truncated: bool | None
    timed_out: bool | None
    running: bool | None
    job_id: str | None
    output_path: str | None
    change_id: str | None
    sandbox: str | None
    task_id: str | None
    status: str | None
    agent: str | None
    summary: str | None
    output_kind: str | None
    output_schema: None
    output: Json | None
    error: str | None
    tokens: int | None


class CodeExecResult(Result):
    """From `code_exec`."""

    exit_code: int | None
    stdout: str | None
    stderr: str | None
    truncated: bool | None
    timed_out: bool | None
    running: bool | None
    job_id: str | None
    output_path: str | None
    change_id: str | None
    sandbox: str | None
    task_id: str | None
    status: str | None
    agent: str | None
    summary: str | None
    output_kind: str | None
    output_schema: None
    output: Json | None
    error: str | None
    tokens: int | None


class JobResult(Result):
    """From `job`."""

    exit_code: int | None
    stdout: str | None
    stderr: str | None
    truncated: bool | None
    timed_out: bool | None
    running: bool | None
    job_id: str | None
    output_path: str | None
    change_id: str | None
    sandbox: str | None
    reached: bool | None
    jobs: list[Json] | None


class GitStatusResult(Result):
    """From `git_status`."""

    branch: str | None
    operation: str | None
    output: str


class GitDiffResult(Result):
    """From `git_diff`."""

    output: str


class ExecuteResult(Result):
    """From `execute`."""

    value: Any
    logs: list[str]
    calls: int


class WebFetchResult(Result):
    """From `web_fetch`."""

    status: int
    url: str
    content_type: str
    title: str | None
    content: str
    truncated: bool
    output_path: str | None
    path: str | None
    change_id: str | None


class WebSearchResult(Result):
    """From `web_search`."""

    results: list[Json]
    provider: str


class YoutubeResult(Result):
    """From `youtube`."""

    video_id: str
    title: str
    channel: str
    description: str
    duration_seconds: int
    language: str
    languages: list[str]
    automatic: bool
    transcript: str
    truncated: bool
    output_path: str | None


class MemorySaveResult(Result):
    """From `memory_save`."""

    id: str
    action: Literal["created", "updated", "duplicate"]


class MemorySearchResult(Result):
    """From `memory_search`."""

    results: list[Json]
    mode: Literal["hybrid", "lexical"]
    unembedded: int


class MemoryGetResult(Result):
    """From `memory_get`."""

    id: str
    kind: Literal["fact", "transcript"]
    project: str | None
    thread: str
    key: str | None
    title: str | None
    type: str | None
    tags: list[str]
    content: str
    pinned: bool
    forgotten: bool
    created: str
    updated: str
    scope: Literal["project", "personal"]


class MemoryContextResult(Result):
    """From `memory_context`."""

    context: str


class MemoryTimelineResult(Result):
    """From `memory_timeline`."""

    entries: list[Json]
    thread: str


class MemoryPinResult(Result):
    """From `memory_pin`."""

    id: str
    pinned: bool


class MemoryForgetResult(Result):
    """From `memory_forget`."""

    id: str
    forgotten: bool
    erased: bool


class MemoryBrowseResult(Result):
    """From `memory_browse`."""

    id: str | None
    kind: Literal["fact", "transcript"] | None
    project: str | None
    thread: str | None
    key: str | None
    title: str | None
    type: str | None
    tags: list[str] | list[Json] | None
    content: str | None
    pinned: bool | None
    forgotten: bool | None
    created: str | None
    updated: str | None
    scope: Literal["project", "personal"] | None
    total: int | None
    next_offset: int | None
    entries: list[Json] | None
    types: list[Json] | None
    threads: list[Json] | None


class BrowserResult(Result):
    """From `browser`."""

    events: list[str] | None
    started: bool | None
    stopped: bool | None
    tabs: list[Json] | None
    tab_id: str | None
    title: str | None
    url: str | None
    status: int | None
    snapshot: str | None
    truncated: bool | None
    next_offset: int | None
    path: str | None
    value: Any
    messages: list[str] | None
    requests: list[str] | None
    changes: list[str] | None


class DesktopResult(Result):
    """From `desktop`."""

    available: bool | None
    path: str | None
    width: int | None
    height: int | None
    snapshot: str | None
    lines: list[Json] | None
    windows: list[Json] | None
    message: str | None


class SnapshotCaptureResult(Result):
    """From `snapshot_capture`."""

    region: Json | None
    available: bool | None
    ax_tree: Json | None
    vision: Json | None
    image: Json | None
    message: str | None


class VisionResult(Result):
    """From `vision`."""

    provider: str


class ImageGenerateResult(Result):
    """From `image_generate`."""

    width: int
    height: int
    provider: str
    path: str


class SpeechGenerateResult(Result):
    """From `speech_generate`."""

    format: str
    seconds: float | None
    provider: str
    path: str


class PdfGenerateResult(Result):
    """From `pdf_generate`."""

    pages: int
    warnings: list[str]
    path: str


class MessageResult(Result):
    """From `message`."""

    channel: str
    message_id: int | str | None
    message_ids: list[int | str | None]


class MessageReactResult(Result):
    """From `message_react`."""

    channel: str
    message_id: int | str | None
    message_ids: list[int | str | None]


class TelegramSendFileResult(Result):
    """From `telegram_send_file`."""

    channel: str
    message_id: int | str | None
    message_ids: list[int | str | None]


class TelegramSendPhotoResult(Result):
    """From `telegram_send_photo`."""

    channel: str
    message_id: int | str | None
    message_ids: list[int | str | None]


class TelegramSendVoiceResult(Result):
    """From `telegram_send_voice`."""

    channel: str
    message_id: int | str | None
    message_ids: list[int | str | None]


class ContactsSendResult(Result):
    """From `contacts_send`."""

    channel: str
    message_id: int | str | None
    message_ids: list[int | str | None]


class TodoUpdateResult(Result):
    """From `todo_update`."""

    entry: str | None
    open_count: int
    done_count: int
    open: list[Json] | None


class SkillSearchResult(Result):
    """From `skill_search`."""

    skills: list[Json]
    skipped: list[str]


class SkillLoadResult(Result):
    """From `skill_load`."""

    name: str
    root: str
    instructions: str
    resources: list[str]


class SkillResourceResult(Result):
    """From `skill_resource`."""

    path: str
    content: str


class ContextExplainResult(Result):
    """From `context_explain`."""

    scopes: list[Json]


class PluginInstallResult(Result):
    """From `plugin_install`."""

    name: str
    path: str | None
    config_entry: Json


class McpReadResourceResult(Result):
    """From `mcp_read_resource`."""

    resources: list[Any] | None
    content: str | None
    mime_type: str | None


class McpGetPromptResult(Result):
    """From `mcp_get_prompt`."""

    prompts: list[Any] | None
    description: str | None
    messages: list[Json] | None


class SpawnResult(Result):
    """From `spawn`."""

    task_id: str
    status: Literal["queued"] | Literal["running"] | Literal["done"] | Literal["failed"] | Literal["cancelled"]
    agent: str
    summary: str
    output_kind: str
    output_schema: Any
    output: Any
    error: str | None
    tokens: int


class TaskStatusResult(Result):
    """From `task_status`."""

    task_id: str
    status: Literal["queued"] | Literal["running"] | Literal["done"] | Literal["failed"] | Literal["cancelled"]
    agent: str
    summary: str
    output_kind: str
    output_schema: Any
    output: Any
    error: str | None
    tokens: int


class TaskWaitResult(Result):
    """From `task_wait`."""

    task_id: str
    status: Literal["queued"] | Literal["running"] | Literal["done"] | Literal["failed"] | Literal["cancelled"]
    agent: str
    summary: str
    output_kind: str
    output_schema: Any
    output: Any
    error: str | None
    tokens: int


class SendMessageResult(Result):
    """From `send_message`."""

    task_id: str
    status: Literal["queued"] | Literal["running"] | Literal["done"] | Literal["failed"] | Literal["cancelled"]
    agent: str
    summary: str
    output_kind: str
    output_schema: Any
    output: Any
    error: str | None
    tokens: int


class TaskCancelResult(Result):
    """From `task_cancel`."""

    task_id: str
    status: Literal["queued"] | Literal["running"] | Literal["done"] | Literal["failed"] | Literal["cancelled"]
    agent: str
    summary: str
    output_kind: str
    output_schema: Any
    output: Any
    error: str | None
    tokens: int


class AcpSpawnResult(Result):
    """From `acp_spawn`."""

    task_id: str
    status: Literal["queued"] | Literal["running"] | Literal["done"] | Literal["failed"] | Literal["cancelled"]
    agent: str
    summary: str
    output_kind: str
    output_schema: Any
    output: Any
    error: str | None
    tokens: int


class PlanCreateResult(Result):
    """From `plan_create`."""

    plan: Json


class AskUserResult(Result):
    """From `ask_user`."""

    answers: list[str | list[str]]


class CanvasShowResult(Result):
    """From `canvas_show`."""

    path: str
    url: str


class ListToolsResult(Result):
    """From `list_tools`."""

    tools: list[Json]


class GetToolSchemaResult(Result):
    """From `get_tool_schema`."""

    name: str
    description: str
    input_schema: Any
    output_schema: Any
    off: str | None


class CallToolResult(Result):
    """From `call_tool`."""



class Methods:
    def _call(self, kind: type[Kind], tool: str, arguments: Json) -> Kind:
        raise NotImplementedError

    def read(
        self,
        *,
        path: str,
        symbol: str | None = None,
        start_line: int | None = None,
        end_line: int | None = None,
        limit: int | None = None,
        start_column: int | None = None,
        encoding: str | None = None,
        pages: str | None = None,
        entry: str | None = None,
        picture: bool | None = None,
    ) -> ReadResult:
        """Read a text file with line numbers, a picture, PDF, office file, mail, archive or notebook. Up to 2000 lines a call; the result says how to go on."""
        return self._call(ReadResult, "read", {"path": path, "symbol": symbol, "start_line": start_line, "end_line": end_line, "limit": limit, "start_column": start_column, "encoding": encoding, "pages": pages, "entry": entry, "picture": picture})

    def write(
        self,
        *,
        path: str,
        content: str,
        mode: Literal["overwrite", "append", "create"] | None = None,
        encoding: str | None = None,
        line_endings: Literal["lf", "crlf"] | None = None,
        expected_sha256: str | None = None,
    ) -> WriteResult:
        """Create, overwrite or append to a file; folders are made. An existing file keeps its encoding and line endings."""
        return self._call(WriteResult, "write", {"path": path, "content": content, "mode": mode, "encoding": encoding, "line_endings": line_endings, "expected_sha256": expected_sha256})

    def edit(
        self,
        *,
        path: str,
        old_text: str | None = None,
        new_text: str | None = None,
        replace_all: bool | None = None,
        edits: list[Json] | None = None,
        operations: list[Json] | None = None,
        expected_sha256: str | None = None,
        dry_run: bool | None = None,
        encoding: str | None = None,
    ) -> EditResult:
        """Change part of a file, or a notebook's cells: give old_text and new_text, or edits, or operations. All apply or none; other bytes stay."""
        return self._call(EditResult, "edit", {"path": path, "old_text": old_text, "new_text": new_text, "replace_all": replace_all, "edits": edits, "operations": operations, "expected_sha256": expected_sha256, "dry_run": dry_run, "encoding": encoding})

    def apply_patch(
        self,
        *,
        patch: str,
        dry_run: bool | None = None,
    ) -> ApplyPatchResult:
        """Apply a unified diff, git diff or *** Begin Patch block to any number of files, all or nothing. Hunk counts may be off."""
        return self._call(ApplyPatchResult, "apply_patch", {"patch": patch, "dry_run": dry_run})

    def glob(
        self,
        *,
        pattern: str,
        path: str | None = None,
        no_ignore: bool | None = None,
        regex: bool | None = None,
        max_depth: int | None = None,
        offset: int | None = None,
        limit: int | None = None,
    ) -> GlobResult:
        """Find files by name, such as *.rs or src/**/*.{ts,tsx}. Sorted by path."""
        return self._call(GlobResult, "glob", {"pattern": pattern, "path": path, "no_ignore": no_ignore, "regex": regex, "max_depth": max_depth, "offset": offset, "limit": limit})

    def grep(
        self,
        *,
        pattern: str,
        path: str | None = None,
        include: list[str] | None = None,
        literal: bool | None = None,
        ignore_case: bool | None = None,
        multiline: bool | None = None,
        context: int | None = None,
        output: Literal["matches", "files", "count"] | None = None,
        no_ignore: bool | None = None,
        offset: int | None = None,
        limit: int | None = None,
    ) -> GrepResult:
        """Search file contents with a regex, as ripgrep does. Sorted by path, then line."""
        return self._call(GrepResult, "grep", {"pattern": pattern, "path": path, "include": include, "literal": literal, "ignore_case": ignore_case, "multiline": multiline, "context": context, "output": output, "no_ignore": no_ignore, "offset": offset, "limit": limit})

    def list_files(
        self,
        *,
        path: str | None = None,
        recursive: bool | None = None,
        offset: int | None = None,
        limit: int | None = None,
    ) -> ListFilesResult:
        """List a folder: files with their sizes in bytes, and folders."""
        return self._call(ListFilesResult, "list_files", {"path": path, "recursive": recursive, "offset": offset, "limit": limit})

    def file_ops(
        self,
        *,
        action: Literal["move", "copy", "delete", "mkdir", "list", "read", "write", "edit", "search"],
        path: str | None = None,
        source: str | None = None,
        destination: str | None = None,
        overwrite: bool | None = None,
        recursive: bool | None = None,
        pattern: str | None = None,
        regex: bool | None = None,
        no_ignore: bool | None = None,
        content: str | None = None,
        mode: Literal["overwrite", "append", "create"] | None = None,
        line_endings: Literal["lf", "crlf"] | None = None,
        encoding: str | None = None,
        expected_sha256: str | None = None,
        old_text: str | None = None,
        new_text: str | None = None,
        replace_all: bool | None = None,
        edits: list[Json] | None = None,
        operations: list[Json] | None = None,
        dry_run: bool | None = None,
        start_line: int | None = None,
        end_line: int | None = None,
        start_column: int | None = None,
        pages: str | None = None,
        offset: int | None = None,
        limit: int | None = None,
    ) -> FileOpsResult:
        """Move, copy or delete a file or folder, or make a folder; undo takes it back. The actions list, read, write, edit and search are list_files, read, write, edit and glob."""
        return self._call(FileOpsResult, "file_ops", {"action": action, "path": path, "source": source, "destination": destination, "overwrite": overwrite, "recursive": recursive, "pattern": pattern, "regex": regex, "no_ignore": no_ignore, "content": content, "mode": mode, "line_endings": line_endings, "encoding": encoding, "expected_sha256": expected_sha256, "old_text": old_text, "new_text": new_text, "replace_all": replace_all, "edits": edits, "operations": operations, "dry_run": dry_run, "start_line": start_line, "end_line": end_line, "start_column": start_column, "pages": pages, "offset": offset, "limit": limit})

    def atomic_ops(
        self,
        *,
        action: Literal["search", "replace", "move"],
        path: str | None = None,
        pattern: str | None = None,
        replacement: str | None = None,
        pattern_type: Literal["regex", "literal", "ast"] | None = None,
        include: list[str] | None = None,
        source: str | None = None,
        destination: str | None = None,
        dry_run: bool | None = None,
    ) -> AtomicOpsResult:
        """Search or replace across many files, all or nothing, in any encoding. Or move a file and see what still refers to it."""
        return self._call(AtomicOpsResult, "atomic_ops", {"action": action, "path": path, "pattern": pattern, "replacement": replacement, "pattern_type": pattern_type, "include": include, "source": source, "destination": destination, "dry_run": dry_run})

    def undo(
        self,
        *,
        change_id: str | None = None,
        to: str | None = None,
        paths: list[str] | None = None,
        dry_run: bool | None = None,
    ) -> UndoResult:
        """Take back what a tool or a command changed, git's state too. Repeat it to go further back."""
        return self._call(UndoResult, "undo", {"change_id": change_id, "to": to, "paths": paths, "dry_run": dry_run})

    def changes(
        self,
        *,
        change_id: str | None = None,
        paths: list[str] | None = None,
        limit: int | None = None,
    ) -> ChangesResult:
        """List what tools and commands have changed, or with change_id show its diff."""
        return self._call(ChangesResult, "changes", {"change_id": change_id, "paths": paths, "limit": limit})

    def code(
        self,
        *,
        action: Literal["outline", "map", "definition", "references", "hover", "diagnostics", "rename"],
        path: str | None = None,
        symbol: str | None = None,
        line: int | None = None,
        new_name: str | None = None,
        dry_run: bool | None = None,
        max_tokens: int | None = None,
    ) -> CodeResult:
        """Understand code: outline a file, map a folder, get a symbol's definition, references or type (hover), a path's diagnostics, or rename a symbol everywhere. It uses a language server if there is one."""
        return self._call(CodeResult, "code", {"action": action, "path": path, "symbol": symbol, "line": line, "new_name": new_name, "dry_run": dry_run, "max_tokens": max_tokens})

    def bash(
        self,
        *,
        command: str,
        cwd: str | None = None,
        env: Json | None = None,
        stdin: str | None = None,
        timeout: float | None = None,
        background: bool | None = None,
        tty: bool | None = None,
        network: bool | None = None,
        needs: Json | None = None,
        unsandboxed: bool | None = None,
        run_in_subtask: bool | None = None,
    ) -> BashResult:
        """Run a shell command in a sandbox. Each call is a new shell. A slow one, or what it leaves running, becomes a job."""
        return self._call(BashResult, "bash", {"command": command, "cwd": cwd, "env": env, "stdin": stdin, "timeout": timeout, "background": background, "tty": tty, "network": network, "needs": needs, "unsandboxed": unsandboxed, "run_in_subtask": run_in_subtask})

    def powershell(
        self,
        *,
        command: str,
        cwd: str | None = None,
        env: Json | None = None,
        stdin: str | None = None,
        timeout: float | None = None,
        background: bool | None = None,
        tty: bool | None = None,
        network: bool | None = None,
        needs: Json | None = None,
        unsandboxed: bool | None = None,
        run_in_subtask: bool | None = None,
    ) -> PowershellResult:
        """Run PowerShell commands, in a sandbox where there is one. A slow one, or what it leaves running, becomes a job."""
        return self._call(PowershellResult, "powershell", {"command": command, "cwd": cwd, "env": env, "stdin": stdin, "timeout": timeout, "background": background, "tty": tty, "network": network, "needs": needs, "unsandboxed": unsandboxed, "run_in_subtask": run_in_subtask})

    def run_process(
        self,
        *,
        command: str,
        args: list[str] | None = None,
        cwd: str | None = None,
        env: Json | None = None,
        stdin: str | None = None,
        timeout: float | None = None,
        background: bool | None = None,
        tty: bool | None = None,
        network: bool | None = None,
        needs: Json | None = None,
        unsandboxed: bool | None = None,
        run_in_subtask: bool | None = None,
    ) -> RunProcessResult:
        """Run one program with a list of arguments, with no shell and so no quoting, in a sandbox."""
        return self._call(RunProcessResult, "run_process", {"command": command, "args": args, "cwd": cwd, "env": env, "stdin": stdin, "timeout": timeout, "background": background, "tty": tty, "network": network, "needs": needs, "unsandboxed": unsandboxed, "run_in_subtask": run_in_subtask})

    def code_exec(
        self,
        *,
        language: Literal["shell", "python", "javascript"],
        code: str,
        cwd: str | None = None,
        env: Json | None = None,
        stdin: str | None = None,
        timeout: float | None = None,
        background: bool | None = None,
        tty: bool | None = None,
        network: bool | None = None,
        needs: Json | None = None,
        unsandboxed: bool | None = None,
        run_in_subtask: bool | None = None,
    ) -> CodeExecResult:
        """Run a snippet of Python, JavaScript (Node) or shell code in a sandbox."""
        return self._call(CodeExecResult, "code_exec", {"language": language, "code": code, "cwd": cwd, "env": env, "stdin": stdin, "timeout": timeout, "background": background, "tty": tty, "network": network, "needs": needs, "unsandboxed": unsandboxed, "run_in_subtask": run_in_subtask})

    def job(
        self,
        *,
        action: Literal["list", "read", "write", "wait", "kill"],
        job_id: str | None = None,
        input: str | None = None,
        timeout: float | None = None,
        until: str | None = None,
        port: int | None = None,
    ) -> JobResult:
        """Follow a running command: read or wait for its new output, write to its terminal, kill it, or list all."""
        return self._call(JobResult, "job", {"action": action, "job_id": job_id, "input": input, "timeout": timeout, "until": until, "port": port})

    def git_status(
        self,
        *,
        path: str | None = None,
    ) -> GitStatusResult:
        """Show the branch, a rebase or merge in progress, and the changed files, as git status --porcelain does."""
        return self._call(GitStatusResult, "git_status", {"path": path})

    def git_diff(
        self,
        *,
        path: str | None = None,
        staged: bool | None = None,
        base: str | None = None,
    ) -> GitDiffResult:
        """Show a unified diff of a git repository's unstaged changes, its staged ones, or all since a commit."""
        return self._call(GitDiffResult, "git_diff", {"path": path, "staged": staged, "base": base})

    def execute(
        self,
        *,
        code: str,
        timeout: float | None = None,
    ) -> ExecuteResult:
        """Chain tool calls in JavaScript and return only the answer. `await callTool(name, args)` gives a tool's data (read: content; glob: files; grep: matches; bash: stdout; check truncated), or throws an error with code. Up to 200 calls, also in parallel. console.log works; there are no imports, files or network."""
        return self._call(ExecuteResult, "execute", {"code": code, "timeout": timeout})

    def web_fetch(
        self,
        *,
        url: str,
        method: Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"] | None = None,
        headers: Json | None = None,
        body: str | None = None,
        format: Literal["markdown", "text", "html"] | None = None,
        extract: Literal["main", "full"] | None = None,
        download_path: str | None = None,
        auth_profile: str | None = None,
        timeout: float | None = None,
    ) -> WebFetchResult:
        """Fetch a URL. A page comes back as Markdown of its main content, a document as text, JSON as it is. A long one is saved, to read on in."""
        return self._call(WebFetchResult, "web_fetch", {"url": url, "method": method, "headers": headers, "body": body, "format": format, "extract": extract, "download_path": download_path, "auth_profile": auth_profile, "timeout": timeout})

    def web_search(
        self,
        *,
        query: str,
        max_results: int | None = None,
        engine: str | None = None,
    ) -> WebSearchResult:
        """Search the web. Gives titles, URLs and snippets; web_fetch reads a result."""
        return self._call(WebSearchResult, "web_search", {"query": query, "max_results": max_results, "engine": engine})

    def youtube(
        self,
        *,
        url: str,
        language: str | None = None,
    ) -> YoutubeResult:
        """Get a YouTube video's details and its transcript with timestamps."""
        return self._call(YoutubeResult, "youtube", {"url": url, "language": language})

    def memory_save(
        self,
        *,
        content: str,
        title: str | None = None,
        type: str | None = None,
        tags: list[str] | None = None,
        key: str | None = None,
        scope: Literal["project", "personal"] | None = None,
        kind: Literal["fact", "transcript"] | None = None,
        thread: str | None = None,
    ) -> MemorySaveResult:
        """Remember a fact for later sessions. Write it so that it stands alone."""
        return self._call(MemorySaveResult, "memory_save", {"content": content, "title": title, "type": type, "tags": tags, "key": key, "scope": scope, "kind": kind, "thread": thread})

    def memory_search(
        self,
        *,
        query: str,
        limit: int | None = None,
        type: str | None = None,
        tags: list[str] | None = None,
        scope: Literal["project", "personal"] | None = None,
        max_tokens: int | None = None,
        lexical: bool | None = None,
    ) -> MemorySearchResult:
        """Search what earlier sessions saved, best match first. memory_get gives a whole entry."""
        return self._call(MemorySearchResult, "memory_search", {"query": query, "limit": limit, "type": type, "tags": tags, "scope": scope, "max_tokens": max_tokens, "lexical": lexical})

    def memory_get(
        self,
        *,
        id: str,
        offset: int | None = None,
    ) -> MemoryGetResult:
        """Read one whole memory."""
        return self._call(MemoryGetResult, "memory_get", {"id": id, "offset": offset})

    def memory_context(
        self,
        *,
        max_tokens: int | None = None,
    ) -> MemoryContextResult:
        """What to know at the start of a session: the pinned memories, then the latest."""
        return self._call(MemoryContextResult, "memory_context", {"max_tokens": max_tokens})

    def memory_timeline(
        self,
        *,
        id: str,
        before: int | None = None,
        after: int | None = None,
    ) -> MemoryTimelineResult:
        """Show a memory among those saved before and after it in the same conversation."""
        return self._call(MemoryTimelineResult, "memory_timeline", {"id": id, "before": before, "after": after})

    def memory_pin(
        self,
        *,
        id: str,
        pinned: bool | None = None,
    ) -> MemoryPinResult:
        """Pin a memory, so that memory_context always starts with it."""
        return self._call(MemoryPinResult, "memory_pin", {"id": id, "pinned": pinned})

    def memory_forget(
        self,
        *,
        id: str,
        hard: bool | None = None,
    ) -> MemoryForgetResult:
        """Hide a memory that is wrong or stale, or erase it."""
        return self._call(MemoryForgetResult, "memory_forget", {"id": id, "hard": hard})

    def memory_browse(
        self,
        *,
        action: Literal["list", "tags", "types", "threads", "read"] | None = None,
        id: str | None = None,
        thread: str | None = None,
        type: str | None = None,
        tags: list[str] | None = None,
        scope: Literal["project", "personal"] | None = None,
        kind: Literal["fact", "transcript"] | None = None,
        pinned: bool | None = None,
        forgotten: bool | None = None,
        limit: int | None = None,
        offset: int | None = None,
    ) -> MemoryBrowseResult:
        """Go through the memories without a query: list or read them, or count their tags, types or threads."""
        return self._call(MemoryBrowseResult, "memory_browse", {"action": action, "id": id, "thread": thread, "type": type, "tags": tags, "scope": scope, "kind": kind, "pinned": pinned, "forgotten": forgotten, "limit": limit, "offset": offset})

    def browser(
        self,
        *,
        action: Literal["start", "stop", "open_tab", "close_tab", "list_tabs", "navigate", "back", "forward", "reload", "resize", "snapshot", "screenshot", "click", "hover", "drag", "type", "fill", "press", "select", "select_text", "upload", "scroll", "wait", "dialog", "evaluate", "console", "network"],
        tab_id: str | None = None,
        url: str | None = None,
        ref_id: str | None = None,
        selector: str | None = None,
        label: str | None = None,
        x: float | None = None,
        y: float | None = None,
        text: str | None = None,
        fields: list[Json] | None = None,
        to_ref_id: str | None = None,
        to_selector: str | None = None,
        to_label: str | None = None,
        to_x: float | None = None,
        to_y: float | None = None,
        via: list[list[float]] | None = None,
        button: Literal["left", "right", "middle"] | None = None,
        count: int | None = None,
        modifiers: list[str] | None = None,
        width: int | None = None,
        height: int | None = None,
        values: list[str] | None = None,
        paths: list[str] | None = None,
        js: str | None = None,
        direction: str | None = None,
        accept: bool | None = None,
        full_page: bool | None = None,
        marks: bool | None = None,
        offset: int | None = None,
        headless: bool | None = None,
        profile: str | None = None,
        auth_profile: str | None = None,
        timeout: float | None = None,
    ) -> BrowserResult:
        """Use a real browser, for pages that need scripts, a sign-in or clicks. open_tab, then snapshot, which gives each control a ref_id to act on. Actions wait for their target, and show what changed, with new refs."""
        return self._call(BrowserResult, "browser", {"action": action, "tab_id": tab_id, "url": url, "ref_id": ref_id, "selector": selector, "label": label, "x": x, "y": y, "text": text, "fields": fields, "to_ref_id": to_ref_id, "to_selector": to_selector, "to_label": to_label, "to_x": to_x, "to_y": to_y, "via": via, "button": button, "count": count, "modifiers": modifiers, "width": width, "height": height, "values": values, "paths": paths, "js": js, "direction": direction, "accept": accept, "full_page": full_page, "marks": marks, "offset": offset, "headless": headless, "profile": profile, "auth_profile": auth_profile, "timeout": timeout})

    def desktop(
        self,
        *,
        action: Literal["screenshot", "snapshot", "ax_tree", "ocr", "window_list", "click", "double_click", "drag", "hover", "scroll", "type_text", "key_combo", "paste", "launch_app", "focus_window"],
        ref: str | None = None,
        x: int | None = None,
        y: int | None = None,
        button: str | None = None,
        end_ref: str | None = None,
        end_x: int | None = None,
        end_y: int | None = None,
        duration_ms: int | None = None,
        delta_x: int | None = None,
        delta_y: int | None = None,
        text: str | None = None,
        keys: list[str] | None = None,
        app: str | None = None,
        window_id: int | None = None,
        region: Json | None = None,
        image_base64: str | None = None,
        max_depth: int | None = None,
        include_non_interactive: bool | None = None,
    ) -> DesktopResult:
        """See and use the user's desktop. snapshot gives each control a ref; click, type_text and the others take that, or x and y."""
        return self._call(DesktopResult, "desktop", {"action": action, "ref": ref, "x": x, "y": y, "button": button, "end_ref": end_ref, "end_x": end_x, "end_y": end_y, "duration_ms": duration_ms, "delta_x": delta_x, "delta_y": delta_y, "text": text, "keys": keys, "app": app, "window_id": window_id, "region": region, "image_base64": image_base64, "max_depth": max_depth, "include_non_interactive": include_non_interactive})

    def snapshot_capture(
        self,
        *,
        target: Literal["window", "screen", "region"],
        region: Json | None = None,
        include_ax: bool | None = None,
        include_vision: bool | None = None,
        include_image: bool | None = None,
    ) -> SnapshotCaptureResult:
        """Capture a window, the screen or a region: its controls, and if asked its text and a picture."""
        return self._call(SnapshotCaptureResult, "snapshot_capture", {"target": target, "region": region, "include_ax": include_ax, "include_vision": include_vision, "include_image": include_image})

    def vision(
        self,
        *,
        action: Literal["ocr", "understand"],
        image: str,
        prompt: str | None = None,
        language: str | None = None,
        provider: str | None = None,
    ) -> VisionResult:
        """Get the text in a picture (ocr), or have a vision model answer about it (understand)."""
        return self._call(VisionResult, "vision", {"action": action, "image": image, "prompt": prompt, "language": language, "provider": provider})

    def image_generate(
        self,
        *,
        prompt: str,
        size: str | None = None,
        provider: str | None = None,
        output_path: str | None = None,
    ) -> ImageGenerateResult:
        """Make a picture from a description, and save it."""
        return self._call(ImageGenerateResult, "image_generate", {"prompt": prompt, "size": size, "provider": provider, "output_path": output_path})

    def speech_generate(
        self,
        *,
        text: str,
        voice: str | None = None,
        format: Literal["wav", "ogg", "opus", "mp3"] | None = None,
        provider: str | None = None,
        output_path: str | None = None,
    ) -> SpeechGenerateResult:
        """Speak a text into a sound file."""
        return self._call(SpeechGenerateResult, "speech_generate", {"text": text, "voice": voice, "format": format, "provider": provider, "output_path": output_path})

    def pdf_generate(
        self,
        *,
        content: str,
        template: Literal["default", "report", "letter"] | None = None,
        title: str | None = None,
        page_size: Literal["a3", "a4", "a5", "letter", "legal"] | None = None,
        output_path: str | None = None,
    ) -> PdfGenerateResult:
        """Typeset Markdown as a PDF, and save it."""
        return self._call(PdfGenerateResult, "pdf_generate", {"content": content, "template": template, "title": title, "page_size": page_size, "output_path": output_path})

    def message(
        self,
        *,
        action: Literal["send", "reply", "edit", "delete", "react"],
        channel: str | None = None,
        content: str | None = None,
        message_id: str | None = None,
    ) -> MessageResult:
        """Send, answer, edit, delete or react to a chat message. Long text is split."""
        return self._call(MessageResult, "message", {"action": action, "channel": channel, "content": content, "message_id": message_id})

    def message_react(
        self,
        *,
        emoji: str,
        message_id: str | None = None,
        channel: str | None = None,
        is_big: bool | None = None,
    ) -> MessageReactResult:
        """React to a chat message with an emoji."""
        return self._call(MessageReactResult, "message_react", {"emoji": emoji, "message_id": message_id, "channel": channel, "is_big": is_big})

    def telegram_send_file(
        self,
        *,
        path: str,
        caption: str | None = None,
        filename: str | None = None,
        chat_id: str | None = None,
    ) -> TelegramSendFileResult:
        """Send a file of up to 50 MB to a Telegram chat."""
        return self._call(TelegramSendFileResult, "telegram_send_file", {"path": path, "caption": caption, "filename": filename, "chat_id": chat_id})

    def telegram_send_photo(
        self,
        *,
        path: str,
        caption: str | None = None,
        filename: str | None = None,
        chat_id: str | None = None,
    ) -> TelegramSendPhotoResult:
        """Send a photo of up to 10 MB to a Telegram chat."""
        return self._call(TelegramSendPhotoResult, "telegram_send_photo", {"path": path, "caption": caption, "filename": filename, "chat_id": chat_id})

    def telegram_send_voice(
        self,
        *,
        path: str,
        caption: str | None = None,
        filename: str | None = None,
        chat_id: str | None = None,
    ) -> TelegramSendVoiceResult:
        """Send a voice message of up to 50 MB to a Telegram chat."""
        return self._call(TelegramSendVoiceResult, "telegram_send_voice", {"path": path, "caption": caption, "filename": filename, "chat_id": chat_id})

    def contacts_send(
        self,
        *,
        contact_id: str,
        message: str,
    ) -> ContactsSendResult:
        """Send a message to a contact, on Telegram, Slack or LINE as their profile says."""
        return self._call(ContactsSendResult, "contacts_send", {"contact_id": contact_id, "message": message})

    def todo_update(
        self,
        *,
        action: Literal["add", "complete", "add_recurring", "list"],
        content: str | None = None,
        people: list[str] | None = None,
        chat_id: str | None = None,
        next: str | None = None,
        repeat: str | None = None,
        tz: str | None = None,
    ) -> TodoUpdateResult:
        """Keep the user's lasting todo list: add, complete or list items, or add a recurring one."""
        return self._call(TodoUpdateResult, "todo_update", {"action": action, "content": content, "people": people, "chat_id": chat_id, "next": next, "repeat": repeat, "tz": tz})

    def skill_search(
        self,
        *,
        query: str | None = None,
    ) -> SkillSearchResult:
        """Find skills: instructions for a kind of task. skill_load gives one."""
        return self._call(SkillSearchResult, "skill_search", {"query": query})

    def skill_load(
        self,
        *,
        name: str,
        offset: int | None = None,
    ) -> SkillLoadResult:
        """Get a skill's instructions. skill_resource reads the files that they name."""
        return self._call(SkillLoadResult, "skill_load", {"name": name, "offset": offset})

    def skill_resource(
        self,
        *,
        name: str,
        path: str,
        offset: int | None = None,
    ) -> SkillResourceResult:
        """Read a text file that belongs to a skill."""
        return self._call(SkillResourceResult, "skill_resource", {"name": name, "path": path, "offset": offset})

    def context_explain(
        self,
        *,
        path: str | None = None,
    ) -> ContextExplainResult:
        """Show the AGENTS.md instructions that apply to a path. The closest comes last, and wins."""
        return self._call(ContextExplainResult, "context_explain", {"path": path})

    def plugin_install(
        self,
        *,
        spec: str,
        name: str | None = None,
        args: list[str] | None = None,
        env: Json | None = None,
    ) -> PluginInstallResult:
        """Add an MCP server, drop-in tools or skills to toolrack. A person must approve it."""
        return self._call(PluginInstallResult, "plugin_install", {"spec": spec, "name": name, "args": args, "env": env})

    def mcp_read_resource(
        self,
        *,
        uri: str,
    ) -> McpReadResourceResult:
        """Read a resource of a connected MCP server, or list them."""
        return self._call(McpReadResourceResult, "mcp_read_resource", {"uri": uri})

    def mcp_get_prompt(
        self,
        *,
        name: str,
        arguments: Json | None = None,
    ) -> McpGetPromptResult:
        """Get a prompt of a connected MCP server, or list them."""
        return self._call(McpGetPromptResult, "mcp_get_prompt", {"name": name, "arguments": arguments})

    def spawn(
        self,
        *,
        prompt: str,
        background: bool | None = None,
        task_id: str | None = None,
        tools: list[str] | None = None,
        description: str | None = None,
        agent_type: Literal["general", "explore", "plan"] | None = None,
        model: str | None = None,
        thinking: bool | None = None,
        output_schema: str | None = None,
        observe_profile: Literal["default", "long_shell", "web_extract"] | None = None,
        timeout: float | None = None,
    ) -> SpawnResult:
        """Hand a task to a sub-agent with its own context, and get only its answer. Several can run at once. By default it cannot run commands."""
        return self._call(SpawnResult, "spawn", {"prompt": prompt, "background": background, "task_id": task_id, "tools": tools, "description": description, "agent_type": agent_type, "model": model, "thinking": thinking, "output_schema": output_schema, "observe_profile": observe_profile, "timeout": timeout})

    def task_status(
        self,
        *,
        task_id: str,
    ) -> TaskStatusResult:
        """How a sub-agent's task stands, and its result if it has ended."""
        return self._call(TaskStatusResult, "task_status", {"task_id": task_id})

    def task_wait(
        self,
        *,
        task_id: str,
        timeout: float | None = None,
    ) -> TaskWaitResult:
        """Wait for a sub-agent's task to end, and get its result."""
        return self._call(TaskWaitResult, "task_wait", {"task_id": task_id, "timeout": timeout})

    def send_message(
        self,
        *,
        task_id: str,
        message: str,
    ) -> SendMessageResult:
        """Tell a sub-agent more. A running one reads it between turns; a finished one goes on in the background."""
        return self._call(SendMessageResult, "send_message", {"task_id": task_id, "message": message})

    def task_cancel(
        self,
        *,
        task_id: str,
    ) -> TaskCancelResult:
        """Stop a sub-agent's task, and all that it has started."""
        return self._call(TaskCancelResult, "task_cancel", {"task_id": task_id})

    def acp_spawn(
        self,
        *,
        agent: str,
        prompt: str,
        cwd: str | None = None,
    ) -> AcpSpawnResult:
        """Hand a task to another agent program that the settings name, and get its answer."""
        return self._call(AcpSpawnResult, "acp_spawn", {"agent": agent, "prompt": prompt, "cwd": cwd})

    def plan_create(
        self,
        *,
        task: str,
        max_steps: int | None = None,
    ) -> PlanCreateResult:
        """Have the model break a task into steps, with its risks and open questions."""
        return self._call(PlanCreateResult, "plan_create", {"task": task, "max_steps": max_steps})

    def ask_user(
        self,
        *,
        question: str | None = None,
        options: list[str] | None = None,
        questions: list[Json] | None = None,
    ) -> AskUserResult:
        """Ask the user up to 4 questions, when you cannot go on without the answer."""
        return self._call(AskUserResult, "ask_user", {"question": question, "options": options, "questions": questions})

    def canvas_show(
        self,
        *,
        content: str,
        type: Literal["markdown", "html", "svg", "image", "code", "table"] | None = None,
        title: str | None = None,
    ) -> CanvasShowResult:
        """Show the user a document, page, picture or table in the console, and save it as a file."""
        return self._call(CanvasShowResult, "canvas_show", {"content": content, "type": type, "title": title})

    def list_tools(
        self,
        *,
        category: str | None = None,
        query: str | None = None,
    ) -> ListToolsResult:
        """Find more tools than those listed, best match first. Use them through call_tool."""
        return self._call(ListToolsResult, "list_tools", {"category": category, "query": query})

    def get_tool_schema(
        self,
        *,
        tool_name: str,
    ) -> GetToolSchemaResult:
        """Get a tool's description and arguments."""
        return self._call(GetToolSchemaResult, "get_tool_schema", {"tool_name": tool_name})

    def call_tool(
        self,
        *,
        name: str,
        arguments: Json | None = None,
    ) -> CallToolResult:
        """Call a tool found by list_tools."""
        return self._call(CallToolResult, "call_tool", {"name": name, "arguments": arguments})


class AsyncMethods:
    async def _call(self, kind: type[Kind], tool: str, arguments: Json) -> Kind:
        raise NotImplementedError

    async def read(
        self,
        *,
        path: str,
        symbol: str | None = None,
        start_line: int | None = None,
        end_line: int | None = None,
        limit: int | None = None,
        start_column: int | None = None,
        encoding: str | None = None,
        pages: str | None = None,
        entry: str | None = None,
        picture: bool | None = None,
    ) -> ReadResult:
        """Read a text file with line numbers, a picture, PDF, office file, mail, archive or notebook. Up to 2000 lines a call; the result says how to go on."""
        return await self._call(ReadResult, "read", {"path": path, "symbol": symbol, "start_line": start_line, "end_line": end_line, "limit": limit, "start_column": start_column, "encoding": encoding, "pages": pages, "entry": entry, "picture": picture})

    async def write(
        self,
        *,
        path: str,
        content: str,
        mode: Literal["overwrite", "append", "create"] | None = None,
        encoding: str | None = None,
        line_endings: Literal["lf", "crlf"] | None = None,
        expected_sha256: str | None = None,
    ) -> WriteResult:
        """Create, overwrite or append to a file; folders are made. An existing file keeps its encoding and line endings."""
        return await self._call(WriteResult, "write", {"path": path, "content": content, "mode": mode, "encoding": encoding, "line_endings": line_endings, "expected_sha256": expected_sha256})

    async def edit(
        self,
        *,
        path: str,
        old_text: str | None = None,
        new_text: str | None = None,
        replace_all: bool | None = None,
        edits: list[Json] | None = None,
        operations: list[Json] | None = None,
        expected_sha256: str | None = None,
        dry_run: bool | None = None,
        encoding: str | None = None,
    ) -> EditResult:
        """Change part of a file, or a notebook's cells: give old_text and new_text, or edits, or operations. All apply or none; other bytes stay."""
        return await self._call(EditResult, "edit", {"path": path, "old_text": old_text, "new_text": new_text, "replace_all": replace_all, "edits": edits, "operations": operations, "expected_sha256": expected_sha256, "dry_run": dry_run, "encoding": encoding})

    async def apply_patch(
        self,
        *,
        patch: str,
        dry_run: bool | None = None,
    ) -> ApplyPatchResult:
        """Apply a unified diff, git diff or *** Begin Patch block to any number of files, all or nothing. Hunk counts may be off."""
        return await self._call(ApplyPatchResult, "apply_patch", {"patch": patch, "dry_run": dry_run})

    async def glob(
        self,
        *,
        pattern: str,
        path: str | None = None,
        no_ignore: bool | None = None,
        regex: bool | None = None,
        max_depth: int | None = None,
        offset: int | None = None,
        limit: int | None = None,
    ) -> GlobResult:
        """Find files by name, such as *.rs or src/**/*.{ts,tsx}. Sorted by path."""
        return await self._call(GlobResult, "glob", {"pattern": pattern, "path": path, "no_ignore": no_ignore, "regex": regex, "max_depth": max_depth, "offset": offset, "limit": limit})

    async def grep(
        self,
        *,
        pattern: str,
        path: str | None = None,
        include: list[str] | None = None,
        literal: bool | None = None,
        ignore_case: bool | None = None,
        multiline: bool | None = None,
        context: int | None = None,
        output: Literal["matches", "files", "count"] | None = None,
        no_ignore: bool | None = None,
        offset: int | None = None,
        limit: int | None = None,
    ) -> GrepResult:
        """Search file contents with a regex, as ripgrep does. Sorted by path, then line."""
        return await self._call(GrepResult, "grep", {"pattern": pattern, "path": path, "include": include, "literal": literal, "ignore_case": ignore_case, "multiline": multiline, "context": context, "output": output, "no_ignore": no_ignore, "offset": offset, "limit": limit})

    async def list_files(
        self,
        *,
        path: str | None = None,
        recursive: bool | None = None,
        offset: int | None = None,
        limit: int | None = None,
    ) -> ListFilesResult:
        """List a folder: files with their sizes in bytes, and folders."""
        return await self._call(ListFilesResult, "list_files", {"path": path, "recursive": recursive, "offset": offset, "limit": limit})

    async def file_ops(
        self,
        *,
        action: Literal["move", "copy", "delete", "mkdir", "list", "read", "write", "edit", "search"],
        path: str | None = None,
        source: str | None = None,
        destination: str | None = None,
        overwrite: bool | None = None,
        recursive: bool | None = None,
        pattern: str | None = None,
        regex: bool | None = None,
        no_ignore: bool | None = None,
        content: str | None = None,
        mode: Literal["overwrite", "append", "create"] | None = None,
        line_endings: Literal["lf", "crlf"] | None = None,
        encoding: str | None = None,
        expected_sha256: str | None = None,
        old_text: str | None = None,
        new_text: str | None = None,
        replace_all: bool | None = None,
        edits: list[Json] | None = None,
        operations: list[Json] | None = None,
        dry_run: bool | None = None,
        start_line: int | None = None,
        end_line: int | None = None,
        start_column: int | None = None,
        pages: str | None = None,
        offset: int | None = None,
        limit: int | None = None,
    ) -> FileOpsResult:
        """Move, copy or delete a file or folder, or make a folder; undo takes it back. The actions list, read, write, edit and search are list_files, read, write, edit and glob."""
        return await self._call(FileOpsResult, "file_ops", {"action": action, "path": path, "source": source, "destination": destination, "overwrite": overwrite, "recursive": recursive, "pattern": pattern, "regex": regex, "no_ignore": no_ignore, "content": content, "mode": mode, "line_endings": line_endings, "encoding": encoding, "expected_sha256": expected_sha256, "old_text": old_text, "new_text": new_text, "replace_all": replace_all, "edits": edits, "operations": operations, "dry_run": dry_run, "start_line": start_line, "end_line": end_line, "start_column": start_column, "pages": pages, "offset": offset, "limit": limit})

    async def atomic_ops(
        self,
        *,
        action: Literal["search", "replace", "move"],
        path: str | None = None,
        pattern: str | None = None,
        replacement: str | None = None,
        pattern_type: Literal["regex", "literal", "ast"] | None = None,
        include: list[str] | None = None,
        source: str | None = None,
        destination: str | None = None,
        dry_run: bool | None = None,
    ) -> AtomicOpsResult:
        """Search or replace across many files, all or nothing, in any encoding. Or move a file and see what still refers to it."""
        return await self._call(AtomicOpsResult, "atomic_ops", {"action": action, "path": path, "pattern": pattern, "replacement": replacement, "pattern_type": pattern_type, "include": include, "source": source, "destination": destination, "dry_run": dry_run})

    async def undo(
        self,
        *,
        change_id: str | None = None,
        to: str | None = None,
        paths: list[str] | None = None,
        dry_run: bool | None = None,
    ) -> UndoResult:
        """Take back what a tool or a command changed, git's state too. Repeat it to go further back."""
        return await self._call(UndoResult, "undo", {"change_id": change_id, "to": to, "paths": paths, "dry_run": dry_run})

    async def changes(
        self,
        *,
        change_id: str | None = None,
        paths: list[str] | None = None,
        limit: int | None = None,
    ) -> ChangesResult:
        """List what tools and commands have changed, or with change_id show its diff."""
        return await self._call(ChangesResult, "changes", {"change_id": change_id, "paths": paths, "limit": limit})

    async def code(
        self,
        *,
        action: Literal["outline", "map", "definition", "references", "hover", "diagnostics", "rename"],
        path: str | None = None,
        symbol: str | None = None,
        line: int | None = None,
        new_name: str | None = None,
        dry_run: bool | None = None,
        max_tokens: int | None = None,
    ) -> CodeResult:
        """Understand code: outline a file, map a folder, get a symbol's definition, references or type (hover), a path's diagnostics, or rename a symbol everywhere. It uses a language server if there is one."""
        return await self._call(CodeResult, "code", {"action": action, "path": path, "symbol": symbol, "line": line, "new_name": new_name, "dry_run": dry_run, "max_tokens": max_tokens})

    async def bash(
        self,
        *,
        command: str,
        cwd: str | None = None,
        env: Json | None = None,
        stdin: str | None = None,
        timeout: float | None = None,
        background: bool | None = None,
        tty: bool | None = None,
        network: bool | None = None,
        needs: Json | None = None,
        unsandboxed: bool | None = None,
        run_in_subtask: bool | None = None,
    ) -> BashResult:
        """Run a shell command in a sandbox. Each call is a new shell. A slow one, or what it leaves running, becomes a job."""
        return await self._call(BashResult, "bash", {"command": command, "cwd": cwd, "env": env, "stdin": stdin, "timeout": timeout, "background": background, "tty": tty, "network": network, "needs": needs, "unsandboxed": unsandboxed, "run_in_subtask": run_in_subtask})

    async def powershell(
        self,
        *,
        command: str,
        cwd: str | None = None,
        env: Json | None = None,
        stdin: str | None = None,
        timeout: float | None = None,
        background: bool | None = None,
        tty: bool | None = None,
        network: bool | None = None,
        needs: Json | None = None,
        unsandboxed: bool | None = None,
        run_in_subtask: bool | None = None,
    ) -> PowershellResult:
        """Run PowerShell commands, in a sandbox where there is one. A slow one, or what it leaves running, becomes a job."""
        return await self._call(PowershellResult, "powershell", {"command": command, "cwd": cwd, "env": env, "stdin": stdin, "timeout": timeout, "background": background, "tty": tty, "network": network, "needs": needs, "unsandboxed": unsandboxed, "run_in_subtask": run_in_subtask})

    async def run_process(
        self,
        *,
        command: str,
        args: list[str] | None = None,
        cwd: str | None = None,
        env: Json | None = None,
        stdin: str | None = None,
        timeout: float | None = None,
        background: bool | None = None,
        tty: bool | None = None,
        network: bool | None = None,
        needs: Json | None = None,
        unsandboxed: bool | None = None,
        run_in_subtask: bool | None = None,
    ) -> RunProcessResult:
        """Run one program with a list of arguments, with no shell and so no quoting, in a sandbox."""
        return await self._call(RunProcessResult, "run_process", {"command": command, "args": args, "cwd": cwd, "env": env, "stdin": stdin, "timeout": timeout, "background": background, "tty": tty, "network": network, "needs": needs, "unsandboxed": unsandboxed, "run_in_subtask": run_in_subtask})

    async def code_exec(
        self,
        *,
        language: Literal["shell", "python", "javascript"],
        code: str,
        cwd: str | None = None,
        env: Json | None = None,
        stdin: str | None = None,
        timeout: float | None = None,
        background: bool | None = None,
        tty: bool | None = None,
        network: bool | None = None,
        needs: Json | None = None,
        unsandboxed: bool | None = None,
        run_in_subtask: bool | None = None,
    ) -> CodeExecResult:
        """Run a snippet of Python, JavaScript (Node) or shell code in a sandbox."""
        return await self._call(CodeExecResult, "code_exec", {"language": language, "code": code, "cwd": cwd, "env": env, "stdin": stdin, "timeout": timeout, "background": background, "tty": tty, "network": network, "needs": needs, "unsandboxed": unsandboxed, "run_in_subtask": run_in_subtask})

    async def job(
        self,
        *,
        action: Literal["list", "read", "write", "wait", "kill"],
        job_id: str | None = None,
        input: str | None = None,
        timeout: float | None = None,
        until: str | None = None,
        port: int | None = None,
    ) -> JobResult:
        """Follow a running command: read or wait for its new output, write to its terminal, kill it, or list all."""
        return await self._call(JobResult, "job", {"action": action, "job_id": job_id, "input": input, "timeout": timeout, "until": until, "port": port})

    async def git_status(
        self,
        *,
        path: str | None = None,
    ) -> GitStatusResult:
        """Show the branch, a rebase or merge in progress, and the changed files, as git status --porcelain does."""
        return await self._call(GitStatusResult, "git_status", {"path": path})

    async def git_diff(
        self,
        *,
        path: str | None = None,
        staged: bool | None = None,
        base: str | None = None,
    ) -> GitDiffResult:
        """Show a unified diff of a git repository's unstaged changes, its staged ones, or all since a commit."""
        return await self._call(GitDiffResult, "git_diff", {"path": path, "staged": staged, "base": base})

    async def execute(
        self,
        *,
        code: str,
        timeout: float | None = None,
    ) -> ExecuteResult:
        """Chain tool calls in JavaScript and return only the answer. `await callTool(name, args)` gives a tool's data (read: content; glob: files; grep: matches; bash: stdout; check truncated), or throws an error with code. Up to 200 calls, also in parallel. console.log works; there are no imports, files or network."""
        return await self._call(ExecuteResult, "execute", {"code": code, "timeout": timeout})

    async def web_fetch(
        self,
        *,
        url: str,
        method: Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"] | None = None,
        headers: Json | None = None,
        body: str | None = None,
        format: Literal["markdown", "text", "html"] | None = None,
        extract: Literal["main", "full"] | None = None,
        download_path: str | None = None,
        auth_profile: str | None = None,
        timeout: float | None = None,
    ) -> WebFetchResult:
        """Fetch a URL. A page comes back as Markdown of its main content, a document as text, JSON as it is. A long one is saved, to read on in."""
        return await self._call(WebFetchResult, "web_fetch", {"url": url, "method": method, "headers": headers, "body": body, "format": format, "extract": extract, "download_path": download_path, "auth_profile": auth_profile, "timeout": timeout})

    async def web_search(
        self,
        *,
        query: str,
        max_results: int | None = None,
        engine: str | None = None,
    ) -> WebSearchResult:
        """Search the web. Gives titles, URLs and snippets; web_fetch reads a result."""
        return await self._call(WebSearchResult, "web_search", {"query": query, "max_results": max_results, "engine": engine})

    async def youtube(
        self,
        *,
        url: str,
        language: str | None = None,
    ) -> YoutubeResult:
        """Get a YouTube video's details and its transcript with timestamps."""
        return await self._call(YoutubeResult, "youtube", {"url": url, "language": language})

    async def memory_save(
        self,
        *,
        content: str,
        title: str | None = None,
        type: str | None = None,
        tags: list[str] | None = None,
        key: str | None = None,
        scope: Literal["project", "personal"] | None = None,
        kind: Literal["fact", "transcript"] | None = None,
        thread: str | None = None,
    ) -> MemorySaveResult:
        """Remember a fact for later sessions. Write it so that it stands alone."""
        return await self._call(MemorySaveResult, "memory_save", {"content": content, "title": title, "type": type, "tags": tags, "key": key, "scope": scope, "kind": kind, "thread": thread})

    async def memory_search(
        self,
        *,
        query: str,
        limit: int | None = None,
        type: str | None = None,
        tags: list[str] | None = None,
        scope: Literal["project", "personal"] | None = None,
        max_tokens: int | None = None,
        lexical: bool | None = None,
    ) -> MemorySearchResult:
        """Search what earlier sessions saved, best match first. memory_get gives a whole entry."""
        return await self._call(MemorySearchResult, "memory_search", {"query": query, "limit": limit, "type": type, "tags": tags, "scope": scope, "max_tokens": max_tokens, "lexical": lexical})

    async def memory_get(
        self,
        *,
        id: str,
        offset: int | None = None,
    ) -> MemoryGetResult:
        """Read one whole memory."""
        return await self._call(MemoryGetResult, "memory_get", {"id": id, "offset": offset})

    async def memory_context(
        self,
        *,
        max_tokens: int | None = None,
    ) -> MemoryContextResult:
        """What to know at the start of a session: the pinned memories, then the latest."""
        return await self._call(MemoryContextResult, "memory_context", {"max_tokens": max_tokens})

    async def memory_timeline(
        self,
        *,
        id: str,
        before: int | None = None,
        after: int | None = None,
    ) -> MemoryTimelineResult:
        """Show a memory among those saved before and after it in the same conversation."""
        return await self._call(MemoryTimelineResult, "memory_timeline", {"id": id, "before": before, "after": after})

    async def memory_pin(
        self,
        *,
        id: str,
        pinned: bool | None = None,
    ) -> MemoryPinResult:
        """Pin a memory, so that memory_context always starts with it."""
        return await self._call(MemoryPinResult, "memory_pin", {"id": id, "pinned": pinned})

    async def memory_forget(
        self,
        *,
        id: str,
        hard: bool | None = None,
    ) -> MemoryForgetResult:
        """Hide a memory that is wrong or stale, or erase it."""
        return await self._call(MemoryForgetResult, "memory_forget", {"id": id, "hard": hard})

    async def memory_browse(
        self,
        *,
        action: Literal["list", "tags", "types", "threads", "read"] | None = None,
        id: str | None = None,
        thread: str | None = None,
        type: str | None = None,
        tags: list[str] | None = None,
        scope: Literal["project", "personal"] | None = None,
        kind: Literal["fact", "transcript"] | None = None,
        pinned: bool | None = None,
        forgotten: bool | None = None,
        limit: int | None = None,
        offset: int | None = None,
    ) -> MemoryBrowseResult:
        """Go through the memories without a query: list or read them, or count their tags, types or threads."""
        return await self._call(MemoryBrowseResult, "memory_browse", {"action": action, "id": id, "thread": thread, "type": type, "tags": tags, "scope": scope, "kind": kind, "pinned": pinned, "forgotten": forgotten, "limit": limit, "offset": offset})

    async def browser(
        self,
        *,
        action: Literal["start", "stop", "open_tab", "close_tab", "list_tabs", "navigate", "back", "forward", "reload", "resize", "snapshot", "screenshot", "click", "hover", "drag", "type", "fill", "press", "select", "select_text", "upload", "scroll", "wait", "dialog", "evaluate", "console", "network"],
        tab_id: str | None = None,
        url: str | None = None,
        ref_id: str | None = None,
        selector: str | None = None,
        label: str | None = None,
        x: float | None = None,
        y: float | None = None,
        text: str | None = None,
        fields: list[Json] | None = None,
        to_ref_id: str | None = None,
        to_selector: str | None = None,
        to_label: str | None = None,
        to_x: float | None = None,
        to_y: float | None = None,
        via: list[list[float]] | None = None,
        button: Literal["left", "right", "middle"] | None = None,
        count: int | None = None,
        modifiers: list[str] | None = None,
        width: int | None = None,
        height: int | None = None,
        values: list[str] | None = None,
        paths: list[str] | None = None,
        js: str | None = None,
        direction: str | None = None,
        accept: bool | None = None,
        full_page: bool | None = None,
        marks: bool | None = None,
        offset: int | None = None,
        headless: bool | None = None,
        profile: str | None = None,
        auth_profile: str | None = None,
        timeout: float | None = None,
    ) -> BrowserResult:
        """Use a real browser, for pages that need scripts, a sign-in or clicks. open_tab, then snapshot, which gives each control a ref_id to act on. Actions wait for their target, and show what changed, with new refs."""
        return await self._call(BrowserResult, "browser", {"action": action, "tab_id": tab_id, "url": url, "ref_id": ref_id, "selector": selector, "label": label, "x": x, "y": y, "text": text, "fields": fields, "to_ref_id": to_ref_id, "to_selector": to_selector, "to_label": to_label, "to_x": to_x, "to_y": to_y, "via": via, "button": button, "count": count, "modifiers": modifiers, "width": width, "height": height, "values": values, "paths": paths, "js": js, "direction": direction, "accept": accept, "full_page": full_page, "marks": marks, "offset": offset, "headless": headless, "profile": profile, "auth_profile": auth_profile, "timeout": timeout})

    async def desktop(
        self,
        *,
        action: Literal["screenshot", "snapshot", "ax_tree", "ocr", "window_list", "click", "double_click", "drag", "hover", "scroll", "type_text", "key_combo", "paste", "launch_app", "focus_window"],
        ref: str | None = None,
        x: int | None = None,
        y: int | None = None,
        button: str | None = None,
        end_ref: str | None = None,
        end_x: int | None = None,
        end_y: int | None = None,
        duration_ms: int | None = None,
        delta_x: int | None = None,
        delta_y: int | None = None,
        text: str | None = None,
        keys: list[str] | None = None,
        app: str | None = None,
        window_id: int | None = None,
        region: Json | None = None,
        image_base64: str | None = None,
        max_depth: int | None = None,
        include_non_interactive: bool | None = None,
    ) -> DesktopResult:
        """See and use the user's desktop. snapshot gives each control a ref; click, type_text and the others take that, or x and y."""
        return await self._call(DesktopResult, "desktop", {"action": action, "ref": ref, "x": x, "y": y, "button": button, "end_ref": end_ref, "end_x": end_x, "end_y": end_y, "duration_ms": duration_ms, "delta_x": delta_x, "delta_y": delta_y, "text": text, "keys": keys, "app": app, "window_id": window_id, "region": region, "image_base64": image_base64, "max_depth": max_depth, "include_non_interactive": include_non_interactive})

    async def snapshot_capture(
        self,
        *,
        target: Literal["window", "screen", "region"],
        region: Json | None = None,
        include_ax: bool | None = None,
        include_vision: bool | None = None,
        include_image: bool | None = None,
    ) -> SnapshotCaptureResult:
        """Capture a window, the screen or a region: its controls, and if asked its text and a picture."""
        return await self._call(SnapshotCaptureResult, "snapshot_capture", {"target": target, "region": region, "include_ax": include_ax, "include_vision": include_vision, "include_image": include_image})

    async def vision(
        self,
        *,
        action: Literal["ocr", "understand"],
        image: str,
        prompt: str | None = None,
        language: str | None = None,
        provider: str | None = None,
    ) -> VisionResult:
        """Get the text in a picture (ocr), or have a vision model answer about it (understand)."""
        return await self._call(VisionResult, "vision", {"action": action, "image": image, "prompt": prompt, "language": language, "provider": provider})

    async def image_generate(
        self,
        *,
        prompt: str,
        size: str | None = None,
        provider: str | None = None,
        output_path: str | None = None,
    ) -> ImageGenerateResult:
        """Make a picture from a description, and save it."""
        return await self._call(ImageGenerateResult, "image_generate", {"prompt": prompt, "size": size, "provider": provider, "output_path": output_path})

    async def speech_generate(
        self,
        *,
        text: str,
        voice: str | None = None,
        format: Literal["wav", "ogg", "opus", "mp3"] | None = None,
        provider: str | None = None,
        output_path: str | None = None,
    ) -> SpeechGenerateResult:
        """Speak a text into a sound file."""
        return await self._call(SpeechGenerateResult, "speech_generate", {"text": text, "voice": voice, "format": format, "provider": provider, "output_path": output_path})

    async def pdf_generate(
        self,
        *,
        content: str,
        template: Literal["default", "report", "letter"] | None = None,
        title: str | None = None,
        page_size: Literal["a3", "a4", "a5", "letter", "legal"] | None = None,
        output_path: str | None = None,
    ) -> PdfGenerateResult:
        """Typeset Markdown as a PDF, and save it."""
        return await self._call(PdfGenerateResult, "pdf_generate", {"content": content, "template": template, "title": title, "page_size": page_size, "output_path": output_path})

    async def message(
        self,
        *,
        action: Literal["send", "reply", "edit", "delete", "react"],
        channel: str | None = None,
        content: str | None = None,
        message_id: str | None = None,
    ) -> MessageResult:
        """Send, answer, edit, delete or react to a chat message. Long text is split."""
        return await self._call(MessageResult, "message", {"action": action, "channel": channel, "content": content, "message_id": message_id})

    async def message_react(
        self,
        *,
        emoji: str,
        message_id: str | None = None,
        channel: str | None = None,
        is_big: bool | None = None,
    ) -> MessageReactResult:
        """React to a chat message with an emoji."""
        return await self._call(MessageReactResult, "message_react", {"emoji": emoji, "message_id": message_id, "channel": channel, "is_big": is_big})

    async def telegram_send_file(
        self,
        *,
        path: str,
        caption: str | None = None,
        filename: str | None = None,
        chat_id: str | None = None,
    ) -> TelegramSendFileResult:
        """Send a file of up to 50 MB to a Telegram chat."""
        return await self._call(TelegramSendFileResult, "telegram_send_file", {"path": path, "caption": caption, "filename": filename, "chat_id": chat_id})

    async def telegram_send_photo(
        self,
        *,
        path: str,
        caption: str | None = None,
        filename: str | None = None,
        chat_id: str | None = None,
    ) -> TelegramSendPhotoResult:
        """Send a photo of up to 10 MB to a Telegram chat."""
        return await self._call(TelegramSendPhotoResult, "telegram_send_photo", {"path": path, "caption": caption, "filename": filename, "chat_id": chat_id})

    async def telegram_send_voice(
        self,
        *,
        path: str,
        caption: str | None = None,
        filename: str | None = None,
        chat_id: str | None = None,
    ) -> TelegramSendVoiceResult:
        """Send a voice message of up to 50 MB to a Telegram chat."""
        return await self._call(TelegramSendVoiceResult, "telegram_send_voice", {"path": path, "caption": caption, "filename": filename, "chat_id": chat_id})

    async def contacts_send(
        self,
        *,
        contact_id: str,
        message: str,
    ) -> ContactsSendResult:
        """Send a message to a contact, on Telegram, Slack or LINE as their profile says."""
        return await self._call(ContactsSendResult, "contacts_send", {"contact_id": contact_id, "message": message})

    async def todo_update(
        self,
        *,
        action: Literal["add", "complete", "add_recurring", "list"],
        content: str | None = None,
        people: list[str] | None = None,
        chat_id: str | None = None,
        next: str | None = None,
        repeat: str | None = None,
        tz: str | None = None,
    ) -> TodoUpdateResult:
        """Keep the user's lasting todo list: add, complete or list items, or add a recurring one."""
        return await self._call(TodoUpdateResult, "todo_update", {"action": action, "content": content, "people": people, "chat_id": chat_id, "next": next, "repeat": repeat, "tz": tz})

    async def skill_search(
        self,
        *,
        query: str | None = None,
    ) -> SkillSearchResult:
        """Find skills: instructions for a kind of task. skill_load gives one."""
        return await self._call(SkillSearchResult, "skill_search", {"query": query})

    async def skill_load(
        self,
        *,
        name: str,
        offset: int | None = None,
    ) -> SkillLoadResult:
        """Get a skill's instructions. skill_resource reads the files that they name."""
        return await self._call(SkillLoadResult, "skill_load", {"name": name, "offset": offset})

    async def skill_resource(
        self,
        *,
        name: str,
        path: str,
        offset: int | None = None,
    ) -> SkillResourceResult:
        """Read a text file that belongs to a skill."""
        return await self._call(SkillResourceResult, "skill_resource", {"name": name, "path": path, "offset": offset})

    async def context_explain(
        self,
        *,
        path: str | None = None,
    ) -> ContextExplainResult:
        """Show the AGENTS.md instructions that apply to a path. The closest comes last, and wins."""
        return await self._call(ContextExplainResult, "context_explain", {"path": path})

    async def plugin_install(
        self,
        *,
        spec: str,
        name: str | None = None,
        args: list[str] | None = None,
        env: Json | None = None,
    ) -> PluginInstallResult:
        """Add an MCP server, drop-in tools or skills to toolrack. A person must approve it."""
        return await self._call(PluginInstallResult, "plugin_install", {"spec": spec, "name": name, "args": args, "env": env})

    async def mcp_read_resource(
        self,
        *,
        uri: str,
    ) -> McpReadResourceResult:
        """Read a resource of a connected MCP server, or list them."""
        return await self._call(McpReadResourceResult, "mcp_read_resource", {"uri": uri})

    async def mcp_get_prompt(
        self,
        *,
        name: str,
        arguments: Json | None = None,
    ) -> McpGetPromptResult:
        """Get a prompt of a connected MCP server, or list them."""
        return await self._call(McpGetPromptResult, "mcp_get_prompt", {"name": name, "arguments": arguments})

    async def spawn(
        self,
        *,
        prompt: str,
        background: bool | None = None,
        task_id: str | None = None,
        tools: list[str] | None = None,
        description: str | None = None,
        agent_type: Literal["general", "explore", "plan"] | None = None,
        model: str | None = None,
        thinking: bool | None = None,
        output_schema: str | None = None,
        observe_profile: Literal["default", "long_shell", "web_extract"] | None = None,
        timeout: float | None = None,
    ) -> SpawnResult:
        """Hand a task to a sub-agent with its own context, and get only its answer. Several can run at once. By default it cannot run commands."""
        return await self._call(SpawnResult, "spawn", {"prompt": prompt, "background": background, "task_id": task_id, "tools": tools, "description": description, "agent_type": agent_type, "model": model, "thinking": thinking, "output_schema": output_schema, "observe_profile": observe_profile, "timeout": timeout})

    async def task_status(
        self,
        *,
        task_id: str,
    ) -> TaskStatusResult:
        """How a sub-agent's task stands, and its result if it has ended."""
        return await self._call(TaskStatusResult, "task_status", {"task_id": task_id})

    async def task_wait(
        self,
        *,
        task_id: str,
        timeout: float | None = None,
    ) -> TaskWaitResult:
        """Wait for a sub-agent's task to end, and get its result."""
        return await self._call(TaskWaitResult, "task_wait", {"task_id": task_id, "timeout": timeout})

    async def send_message(
        self,
        *,
        task_id: str,
        message: str,
    ) -> SendMessageResult:
        """Tell a sub-agent more. A running one reads it between turns; a finished one goes on in the background."""
        return await self._call(SendMessageResult, "send_message", {"task_id": task_id, "message": message})

    async def task_cancel(
        self,
        *,
        task_id: str,
    ) -> TaskCancelResult:
        """Stop a sub-agent's task, and all that it has started."""
        return await self._call(TaskCancelResult, "task_cancel", {"task_id": task_id})

    async def acp_spawn(
        self,
        *,
        agent: str,
        prompt: str,
        cwd: str | None = None,
    ) -> AcpSpawnResult:
        """Hand a task to another agent program that the settings name, and get its answer."""
        return await self._call(AcpSpawnResult, "acp_spawn", {"agent": agent, "prompt": prompt, "cwd": cwd})

    async def plan_create(
        self,
        *,
        task: str,
        max_steps: int | None = None,
    ) -> PlanCreateResult:
        """Have the model break a task into steps, with its risks and open questions."""
        return await self._call(PlanCreateResult, "plan_create", {"task": task, "max_steps": max_steps})

    async def ask_user(
        self,
        *,
        question: str | None = None,
        options: list[str] | None = None,
        questions: list[Json] | None = None,
    ) -> AskUserResult:
        """Ask the user up to 4 questions, when you cannot go on without the answer."""
        return await self._call(AskUserResult, "ask_user", {"question": question, "options": options, "questions": questions})

    async def canvas_show(
        self,
        *,
        content: str,
        type: Literal["markdown", "html", "svg", "image", "code", "table"] | None = None,
        title: str | None = None,
    ) -> CanvasShowResult:
        """Show the user a document, page, picture or table in the console, and save it as a file."""
        return await self._call(CanvasShowResult, "canvas_show", {"content": content, "type": type, "title": title})

    async def list_tools(
        self,
        *,
        category: str | None = None,
        query: str | None = None,
    ) -> ListToolsResult:
        """Find more tools than those listed, best match first. Use them through call_tool."""
        return await self._call(ListToolsResult, "list_tools", {"category": category, "query": query})

    async def get_tool_schema(
        self,
        *,
        tool_name: str,
    ) -> GetToolSchemaResult:
        """Get a tool's description and arguments."""
        return await self._call(GetToolSchemaResult, "get_tool_schema", {"tool_name": tool_name})

    async def call_tool(
        self,
        *,
        name: str,
        arguments: Json | None = None,
    ) -> CallToolResult:
        """Call a tool found by list_tools."""
        return await self._call(CallToolResult, "call_tool", {"name": name, "arguments": arguments})
