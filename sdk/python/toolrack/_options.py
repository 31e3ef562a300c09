"""How a toolrack is started or reached."""

import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict, cast

from ._own_tools import OwnTool
from ._types import Answer, Approval, Question

Path = str | os.PathLike[str]
Answers = list[list[str]] | None


class Options(TypedDict, total=False):
    workspace: Path
    """The folder that relative paths are in. By default the current one."""
    allow: Sequence[Literal["write", "process", "external", "mcp", "agents"]]
    """The effects that need no approval."""
    read_only: bool
    roots: Sequence[Path]
    """More folders that tools may work in."""
    only: Sequence[str]
    """The only tools, or `group:NAME`, besides your own."""
    config: Path
    """A settings file, in place of the user's."""
    sandbox: Literal["auto", "native", "container", "off"]
    channel: str
    model: str
    """For sub-agents, as `PROVIDER/NAME`."""
    env: Mapping[str, str]
    """Added to the variables that the binary gets."""
    tools: Sequence[OwnTool[..., Any]]
    approver: Callable[[Approval], Answer | Awaitable[Answer]]
    asker: Callable[[list[Question]], Answers | Awaitable[Answers]]
    """Answers `ask_user`, with a list of texts for each question."""
    url: str
    """A running `toolrack serve --http`, in place of a process. Only `token` and `channel` go with it."""
    token: str


def checked(given: Options) -> Options:
    """Those that are not None. One that is misspelt or has no effect might be one that limits the agent."""
    options = cast(Options, {name: value for name, value in given.items() if value is not None})
    known = {"url", "token", "channel"} if "url" in options else set(Options.__annotations__) - {"token"}
    for name in options:
        if name not in known:
            remark = "with url, the server decides that" if "url" in options else f"it takes {', '.join(sorted(known))}"
            raise TypeError(f"Toolrack cannot use the option {name}: {remark}")
    for name in ("allow", "roots", "only", "tools"):
        if not isinstance(options.get(name, []), list | tuple | set | frozenset):
            raise TypeError(f"{name} is a list")
    if "only" in options and not all(name.strip() for name in options["only"] or [""]) and not options.get("tools"):
        raise ValueError("only names no tool; leave it out to have all")
    for own in options.get("tools", []):
        if not isinstance(own, OwnTool):
            raise TypeError(f"{own!r} is no tool; put @tool before the function")
    return options


def flags_of(options: Options) -> list[str]:
    flags = [f"--allow-{effect}" for effect in options.get("allow", [])]
    flags += [f"--root={os.fspath(root)}" for root in options.get("roots", [])]
    for name in ("workspace", "config", "sandbox", "channel", "model"):
        if options.get(name) is not None:
            flags.append(f"--{name}={options.get(name)}")
    if options.get("read_only"):
        flags.append("--read-only")
    if "only" in options:
        own_names = [own.description["name"] for own in options.get("tools", [])]
        flags.append("--tools=" + ",".join([*options["only"], *own_names]))
    return flags
