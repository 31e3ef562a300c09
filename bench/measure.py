"""Timing several contenders in turn, so that load on the machine touches all alike."""

import os
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from stdio_client import StdioClient


@dataclass
class Setup:
    """Where the programs and the data are."""

    toolrack: Path
    peers: Path
    linux: Path
    scratch: Path
    env: dict[str, str]

    def programs(self, package: str) -> Path:
        """Where bench/run has installed those of a conda package."""
        return self.toolrack.resolve().parent.parent / package / "bin"

    def start(self, *command: str | Path) -> StdioClient:
        return StdioClient(command, self.env, self.scratch)

    def serve(self, workspace: Path, *flags: str) -> StdioClient:
        return self.start(self.toolrack, "serve", "--workspace", workspace, *flags)


@dataclass
class Row:
    """One result. The target is for the ratio to the peer, or for the figure itself if there is no peer."""

    work: str
    ours: float
    at_most: float | None
    peer: str = ""
    theirs: float | None = None
    unit: str = "ms"
    at_least: float | None = None

    def met(self) -> bool:
        if self.at_least is not None:
            return self.ours >= self.at_least
        return self.at_most is None or self.ours <= self.at_most * (1 if self.theirs is None else self.theirs)

    def markdown(self) -> str:
        def figure(value: float) -> str:
            return f"{value:.0f} {self.unit}" if value >= 100 else f"{value:.3g} {self.unit}"

        peer, ratio = (
            (f"{self.peer} {figure(self.theirs)}", f"{self.ours / self.theirs:.2g}x") if self.theirs else ("", "")
        )
        target = "" if self.at_most is None else f"{self.at_most:.3g}x" if self.theirs else figure(self.at_most)
        if self.at_least is not None:
            target = f"at least {figure(self.at_least)}"
        return f"| {self.work} | {figure(self.ours)} | {peer} | {ratio} | {target}{'' if self.met() else ' MISSED'} |"


def medians(rounds: int, contenders: Sequence[Callable[[], object]], *, writes: bool = False) -> list[float]:
    """The median milliseconds of each contender, after a round to warm up.

    If they write, the disk is flushed before each turn. A contender that syncs would otherwise wait for what another
    has left unsynced.
    """
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(rounds + 1):
        for taken, contender in zip(times, contenders, strict=True):
            if writes:
                os.sync()
            started = time.perf_counter()
            contender()
            taken.append((time.perf_counter() - started) * 1000)
    return [statistics.median(taken[1:]) for taken in times]


def require(holds: bool, what: str) -> None:
    """A fast wrong answer is no result."""
    if not holds:
        raise RuntimeError(f"wrong result: {what}")
