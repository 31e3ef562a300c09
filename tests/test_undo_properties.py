"""Random commands, edits and outside changes are all undone exactly, and no fault at any point loses a file."""

import json
import random
import subprocess

import pytest

NAMES = ["a", "b", "d", "d/a", "d/b", "d/e", "d/e/a", "f", "f/a"]


def two_names(chance, tree):
    """The first mostly exists, so that most calls succeed."""
    first = chance.choice(sorted(tree) if tree and chance.random() < 0.7 else NAMES)
    return first, chance.choice([name for name in NAMES if name != first])


def random_command(chance, tree):
    def one():
        first, second = two_names(chance, tree)
        return chance.choice(
            [
                f"echo {chance.random()} > {first}",
                f"echo {chance.random()} > {second}",
                f"echo {chance.random()} >> {first}",
                f"rm -rf {first}",
                f"mkdir -p {second}",
                f"mkdir -p {second}",
                f"mv -T {first} {second}",
                f"mv -T {first} {second}",
                f"cp -rT {first} {second}",
                f"ln -sfT nowhere/{chance.randrange(3)} {first}",
                f"chmod {chance.choice([700, 750, 755])} {first}",
                f"sed -i s/0/1/ {first}",
            ]
        )

    return "; ".join(one() for _ in range(chance.randint(1, 5)))


def random_call(chance, tree):
    first, second = two_names(chance, tree)
    if chance.random() < 0.6:
        return "bash", {"command": random_command(chance, tree)}
    return chance.choice(
        [
            ("write", {"path": first, "content": f"{chance.random()}\n"}),
            ("write", {"path": first, "content": "more\n", "mode": "append"}),
            ("file_ops", {"action": "delete", "path": first, "recursive": True}),
            ("file_ops", {"action": "move", "source": first, "destination": second}),
            ("file_ops", {"action": "copy", "source": first, "destination": second}),
        ]
    )


def without_theirs(tree):
    return {name: entry for name, entry in tree.items() if not name.startswith("theirs")}


@pytest.mark.parametrize("flags", [[], ["--sandbox", "off"]])
@pytest.mark.parametrize("seed", range(8))
def test_random_work_is_undone_exactly(anywhere, flags, seed):
    rack, chance = anywhere, random.Random(seed)
    rack.flags += ["--allow-process", *flags]
    for name in ("a", "d/a", "d/e/a"):
        rack.put(name, name)
    # Each change that stands, with the tree as it was before it.
    history, theirs = [], {}

    with rack.serve() as server:
        for _ in range(40):
            before = without_theirs(rack.tree())
            if chance.random() < 0.2:
                name = f"theirs{chance.randrange(3)}"
                theirs[name] = str(chance.random())
                rack.put(name, theirs[name])

            if history and chance.random() < 0.2:
                at = chance.randrange(len(history))
                change, expected = history[at]
                redo = server.data("undo", **({} if at + 1 == len(history) else {"to": change}))["change_id"]
                assert without_theirs(rack.tree()) == expected
                del history[at:]
                if chance.random() < 0.5:
                    history.append((server.data("undo", change_id=redo)["change_id"], expected))
                    assert without_theirs(rack.tree()) == before
                continue

            tool, arguments = random_call(chance, before)
            print(tool, arguments)
            result = server.request("tools/call", {"name": tool, "arguments": arguments})["result"]
            if change := result["structuredContent"].get("data", {}).get("change_id"):
                history.append((change, before))
            else:
                assert without_theirs(rack.tree()) == before

        for _, expected in reversed(history):
            server.call("undo")
            assert without_theirs(rack.tree()) == expected
    assert {name: rack.get(name) for name in theirs} == theirs


@pytest.mark.parametrize("flags", [[], ["--sandbox", "off"]])
@pytest.mark.parametrize("fault", ["signal=KILL", "error=ENOSPC"])
def test_a_fault_at_any_write_of_a_recording_loses_nothing(shell, flags, fault):
    """strace counts each thread's calls by themselves, and so also hits the command's own."""
    shell.flags += flags
    command = json.dumps({"command": "echo new > a; rm b; mv c d"})
    interrupted = 0
    for call, last in (("write", 12), ("rename", 3), ("renameat", 5), ("mkdir", 6)):
        for nth in range(1, last + 1):
            subprocess.run(["find", shell.work, shell.home, "-mindepth", "1", "-delete"], check=True)
            for name in "abc":
                shell.put(name, name)
            before = shell.tree()

            shell.prefix = ["strace", "-f", "-o", "/dev/null", "-e", f"inject={call}:{fault}:when={nth}"]
            done = shell.cli("call", "bash", command, *shell.flags)
            shell.prefix = []
            interrupted += "edited a; deleted b; moved c to d" not in done.stdout
            while shell.cli("undo").returncode == 0:
                continue
            assert shell.tree() == before, f"{call} {nth}: {done.stdout} {done.stderr}"
    assert interrupted > 8
