"""File targets under kills, failed calls, full disks, power losses and rival runs."""

import itertools
import json
import os
import random
import shutil
import signal
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from support.faults import Faults, resume
from support.folders import lines, tree, write

OLD = ["1,old", "2,old"]
NEW = ["3,a", "4,b", "5,a"]
ROUTED = ["3,a", "5,a", "4,b"]
INPUT = "id,kind\n" + "".join(f"{row}\n" for row in NEW)
OLD_FILE = {"w/out.csv": "1,old\n2,old\n"}
OLD_FOLDER = {"w/out/a.csv": "1,old\n", "w/out/b.csv": "2,old\n", "w/out/_SUCCESS": ""}
TO_FILE = ["copy", "in.csv", "w/out.csv", "-w", "header=false"]
TO_FOLDER = ["copy", "in.csv", "w/out"]
ROUTE = ["-w", "route=kind"]
OVERWRITE = ["--mode", "overwrite"]
APPEND = ["--mode", "append"]
BY_KIND = ["-w", "partition_by=kind"]
OLD_TABLE = {"w/out/kind=a/a.csv": "1\n", "w/out/kind=a/b.csv": "2\n", "w/out/kind=c/x.csv": "0\n"}
OLD_TABLE |= {"w/out/_SUCCESS": ""}
APPENDED = {
    "w/out/kind=a": (["1", "2"], ["1", "2", "3", "5"]),
    "w/out/kind=b": (None, ["4"]),
    "w/out/kind=c": (["0"], ["0"]),
}
REPLACED = APPENDED | {"w/out/kind=a": (["1", "2"], ["3", "5"])}
CREATED = {"w/out/kind=a": (None, ["3", "5"]), "w/out/kind=b": (None, ["4"])}
SEVERAL = """
from: in.csv
to:
  - {url: w/new.csv, header: false}
  - {url: w/out.csv, header: false, mode: overwrite}
  - {url: w/out, mode: append}
"""


@dataclass
class Case:
    args: list
    targets: dict  # Each one's lines before and after.
    files: dict = field(default_factory=dict)
    atomic: bool = True
    lacks: str = ""


CASES = {
    "create file": Case(TO_FILE, {"w/out.csv": (None, NEW)}),
    "overwrite file": Case(TO_FILE + OVERWRITE, {"w/out.csv": (OLD, NEW)}, OLD_FILE),
    "file with run_id": Case([*TO_FILE, "--run-id", "r"], {"w/out.csv": (None, NEW)}),
    "create folder": Case(TO_FOLDER, {"w/out": (None, NEW)}),
    "overwrite folder": Case(TO_FOLDER + OVERWRITE, {"w/out": (OLD, NEW)}, OLD_FOLDER),
    "append": Case(TO_FOLDER + APPEND, {"w/out": (OLD, OLD + NEW)}, OLD_FOLDER),
    "append to nothing": Case(TO_FOLDER + APPEND, {"w/out": (None, NEW)}),
    "append routed": Case(
        TO_FOLDER + APPEND + ROUTE,
        {"w/out": (OLD, ["3,a", "5,a", "1,old", "4,b", "2,old"])},
        OLD_FOLDER,
        atomic=False,
    ),
    "overwrite routed": Case(TO_FOLDER + OVERWRITE + ROUTE, {"w/out": (OLD, ROUTED)}, OLD_FOLDER),
    "overwrite without exchange": Case(
        TO_FOLDER + OVERWRITE, {"w/out": (OLD, NEW)}, OLD_FOLDER, lacks="rename-flags"
    ),
    "overwrite from inside": Case(
        TO_FOLDER + OVERWRITE, {"w/out": (OLD, NEW)}, OLD_FOLDER, False, "parent-access"
    ),
    "create partitions": Case(TO_FOLDER + BY_KIND, CREATED),
    "append partitions": Case(TO_FOLDER + APPEND + BY_KIND, APPENDED, OLD_TABLE),
    "append to empty folder": Case(TO_FOLDER + APPEND + BY_KIND, CREATED, {"w/out/_SUCCESS": ""}),
    "overwrite partitions": Case(TO_FOLDER + OVERWRITE + BY_KIND, REPLACED, OLD_TABLE),
    "overwrite partitions without exchange": Case(
        TO_FOLDER + OVERWRITE + BY_KIND, REPLACED, OLD_TABLE, lacks="rename-flags"
    ),
    "overwrite partitions that cannot move": Case(
        TO_FOLDER + OVERWRITE + BY_KIND, REPLACED, OLD_TABLE, False, "moving-old-folders"
    ),
    "overwrite folder that cannot move": Case(
        TO_FOLDER + OVERWRITE, {"w/out": (OLD, NEW)}, OLD_FOLDER, False, "moving-old-folders"
    ),
    "overwrite nested partitions": Case(
        [*TO_FOLDER, *OVERWRITE, "-w", "partition_by=kind,odd", "--select", "*, id % 2 as odd"],
        {
            "w/out/kind=a/odd=0": (["2"], ["2"]),
            "w/out/kind=a/odd=1": (["1"], ["3", "5"]),
            "w/out/kind=b/odd=0": (None, ["4"]),
        },
        {"w/out/kind=a/odd=0/x.csv": "2\n", "w/out/kind=a/odd=1/x.csv": "1\n"},
    ),
    "several targets": Case(
        ["run", "job.yaml"],
        {"w/new.csv": (None, NEW), "w/out.csv": (OLD, NEW), "w/out": (OLD, OLD + NEW)},
        OLD_FILE | OLD_FOLDER,
    ),
}
QUICK = ["create file", "overwrite folder", "append", "append partitions", "several targets"]


def cases(quick=()):
    return [pytest.param(name, marks=() if name in quick else pytest.mark.long) for name in CASES]


@pytest.fixture
def faults(dray):
    write({"in.csv": INPUT, "job.yaml": SEVERAL})
    return Faults(dray)


def leftovers():
    return [name for name in tree() if name.endswith((".dray", ".dray-staged", "draft"))]


class Sweep:
    """One case, broken at a chosen call and then finished by running it again."""

    def __init__(self, faults, name):
        self.faults = faults
        self.case = CASES[name]

    def reset(self):
        shutil.rmtree("w", ignore_errors=True)
        shutil.rmtree(self.faults.dray.home / ".local", ignore_errors=True)
        write(self.case.files)
        self.had_finished = False

    def run(self, **settings):
        return self.faults.run(*self.case.args, lacks=self.case.lacks, **settings)

    def shows(self, index):
        return all(lines(name) == both[index] for name, both in self.case.targets.items())

    def strike(self, at, action):
        """Returns whether the job got as far as that call."""
        was_old = self.shows(0)
        result = self.run(at=at, action="kill" if action == "power" else action)
        if not self.faults.struck():
            return False
        if action == "power":
            self.faults.drop_unsynced_writes(Path("w"), self.faults.dray.home)
        for name, (old, new) in self.case.targets.items():
            if self.case.atomic or Path(name, "_SUCCESS").exists():
                between_renames = lines(name) is None and self.case.lacks == "rename-flags"
                assert lines(name) in (old, new) or between_renames, (at, name)
            else:
                assert set(lines(name) or []) <= {*(old or []), *new}, (at, name)
        if "w/out" not in self.case.targets and Path("w/out/_SUCCESS").exists():
            assert self.shows(0) or self.shows(1), at
        if action != "fail":
            assert result.status == -signal.SIGKILL
        elif result.status == 0:
            assert self.shows(1), at
        elif result.status == 1:
            assert self.shows(0) or not was_old, (at, result.stderr)
        else:
            assert result.status == 4, (at, result.stderr)
            assert "again" in result.stderr
        # A run that left no trace had finished, and only then may its repeat be refused. An empty
        # journal is no trace of it, but the lock of a later run.
        traces = [name for name in leftovers() if os.path.isdir(name) or os.path.getsize(name)]
        self.had_finished |= self.shows(1) and not traces
        return True

    def finish(self):
        result = self.run()
        assert result.status == 0 or (self.had_finished and result.status == 1), result.stderr
        assert self.shows(1)
        assert leftovers() == []
        for name in self.case.targets:
            table = name.partition("/kind=")[0]
            assert Path(name).is_file() or Path(table, "_SUCCESS").exists()


def sweep(faults, name, action):
    case = Sweep(faults, name)
    for at in itertools.count(1):
        case.reset()
        if not case.strike(at, action):
            break
        case.finish()
    assert at > 10
    assert case.shows(1)


@pytest.mark.parametrize("name", cases(QUICK))
def test_a_power_loss_at_any_call_shows_old_or_new_and_a_rerun_finishes(faults, name):
    sweep(faults, name, "power")


@pytest.mark.parametrize(
    "name", cases(["overwrite without exchange", "overwrite partitions without exchange"])
)
def test_a_kill_at_any_call_shows_old_or_new_and_a_rerun_finishes(faults, name):
    sweep(faults, name, "kill")


@pytest.mark.parametrize("name", cases(["overwrite file", "append routed", "overwrite partitions"]))
def test_a_failure_of_any_call_is_reported_truly_and_a_rerun_finishes(faults, name):
    sweep(faults, name, "fail")


@pytest.mark.long
@pytest.mark.parametrize("name", CASES)
def test_recovery_may_be_broken_too(faults, name):
    case = Sweep(faults, name)
    actions = itertools.cycle(["kill", "power", "fail"])
    for first in itertools.count(1):
        for second in itertools.count(1):
            case.reset()
            if not case.strike(first, "kill"):
                assert first > 10
                return
            if not case.strike(second, next(actions)):
                break
            # Once it stages anew it is like a first run, which the other sweeps cover.
            began = any(c.name == "mkdir" and "staged" in c.paths[0].name for c in faults.calls())
            case.finish()
            if began:
                break


@pytest.mark.long
@pytest.mark.parametrize("target", ["out.csv", "out"])
def test_kills_at_random_moments_of_a_large_job(dray, target):
    rows = [f"{i},{i * 7919 % 10007:060}" for i in range(400_000)]
    write({"in.csv": "\n".join(rows) + "\n", "old.csv": "\n".join(OLD)})
    options = ["-r", "header=false", "-w", "header=false", *OVERWRITE]
    moments = random.Random(1)
    for _ in range(30):
        dray("copy", "old.csv", target, *options)
        with dray.start("copy", "in.csv", target, *options) as job:
            time.sleep(moments.uniform(0, 0.12))
            job.kill()
        assert lines(target) in (OLD, rows)
        dray("copy", "in.csv", target, *options)
        assert lines(target) == rows
        assert leftovers() == []


@pytest.mark.parametrize("name", ["create file", "overwrite file", "overwrite routed", "append"])
def test_data_and_folders_are_synced_around_the_rename_that_publishes(faults, name):
    case = Sweep(faults, name)
    case.reset()
    case.run(status=0)
    calls = faults.calls()
    target = Path(next(iter(case.case.targets))).resolve()

    def where(name, path):
        return [i for i, call in enumerate(calls) if (call.name, call.paths) == (name, [path])]

    def synced_between(path, first, last):
        return any(first < i < last for i in where("fsync", path))

    renames = [(i, call.paths) for i, call in enumerate(calls) if call.name == "rename"]
    publishing = [(i, to) for i, (_, to) in renames if target in (to, to.parent)]
    first = publishing[0][0]
    journal = target.with_name(f".{target.name}.dray")
    for made, call in enumerate(calls[:first]):
        if call.name == "created":
            path = call.paths[0]
            written = max([made, *(i for i in where("write", path) if i < first)])
            assert synced_between(path, written, first), path
            if target.is_dir() or path == journal:
                assert synced_between(path.parent, made, first), path
    for i, to in publishing:
        assert synced_between(to.parent, i, where("unlink", journal)[0]), to
    for made in where("mkdir", target.parent):
        assert synced_between(target.parent.parent, made, first)


@pytest.mark.parametrize("name", ["create partitions", "append partitions", "overwrite partitions"])
def test_every_partition_is_synced_before_the_decision_and_after_it_is_moved(faults, name):
    case = Sweep(faults, name)
    case.reset()
    case.run(status=0)
    calls = faults.calls()
    journal = Path("w/.out.dray").resolve()
    syncs = [(i, call.paths[0]) for i, call in enumerate(calls) if call.name == "fsync"]
    decision = next(i for i, path in syncs if path == journal)
    for at, call in enumerate(calls):
        if call.name in ("created", "mkdir") and "kind=" in str(call.paths[0]):
            for path in (call.paths[0], call.paths[0].parent):
                assert any(at < i < decision and synced == path for i, synced in syncs), path
        if call.name == "rename" and "kind=" in str(call.paths[1]):
            assert at > decision
            assert any(at < i and synced == call.paths[1].parent for i, synced in syncs), call


def many_rows(count=200_000):
    return "".join(f"{i * 7919 % 200_003},{i:040}\n" for i in range(count))


@pytest.mark.parametrize("target", ["w/out.csv", "w/out", "w/out.csv.gz", "w/new/deep/out.parquet"])
def test_a_full_output_disk_changes_nothing(faults, target):
    write({"in.csv": many_rows()} | OLD_FILE | OLD_FOLDER)
    before = tree()
    result = faults.run("copy", "in.csv", target, *OVERWRITE, full=Path("w").resolve(), status=1)
    assert "No space left" in result.stderr
    assert tree() == before
    assert lines("w/out.csv") == lines("w/out") == OLD


@pytest.mark.parametrize(
    "job",
    [["in.csv", "--order-by", "a", "--memory", "16MiB"], ["-", "--run-id", "spools-the-pipe"]],
)
def test_a_full_spill_disk_changes_nothing(faults, job):
    write({"in.csv": many_rows(), "spill/keep": ""} | OLD_FILE)
    before = tree()
    args = ["copy", job[0], "w/out.csv", *job[1:], "-r", "columns=a,b", "--temp-dir", "spill"]
    stdin = many_rows().encode() if job[0] == "-" else b""
    result = faults.run(*args, *OVERWRITE, stdin=stdin, full=Path("spill").resolve(), status=1)
    assert "No space left" in result.stderr
    assert tree() == before
    assert lines("w/out.csv") == OLD


def test_a_file_system_that_refuses_direct_writes_gets_plain_ones(faults):
    write({"in.csv": many_rows()})
    faults.run(*TO_FILE, lacks="direct", status=0)
    assert Path("w/out.csv").read_text() == many_rows()


def test_a_folder_that_cannot_be_swapped_says_so_in_its_plan(faults):
    write(OLD_FOLDER)
    plan = faults.run(*TO_FOLDER, *OVERWRITE, "--dry-run", lacks="parent-access", status=0)
    assert "one by one" in plan.text + plan.stderr


def number_of(faults, name, args):
    """The number of the first such call in a run of `args`, which is then undone."""
    existed = Path("w").exists()
    if existed:
        shutil.copytree("w", "saved")
    faults.run(*args, status=0)
    shutil.rmtree("w")
    if existed:
        os.rename("saved", "w")
    return [call.name for call in faults.calls() if call.name != "created"].index(name) + 1


def test_status_and_clean_tell_live_runs_from_dead_ones(dray, faults):
    at = number_of(faults, "rename", TO_FOLDER)
    with faults.paused(*TO_FOLDER, at=at):
        assert [run["state"] for run in dray("status", "w/out", "--json").json["runs"]] == [
            "running"
        ]
        dray("clean", "w/out", "--lock-timeout", "0s", status=1)
        assert leftovers()
    assert [run["state"] for run in dray("status", "w/out", "--json").json["runs"]] == ["dead"]
    dray("clean", "w/out")
    assert tree() == ["in.csv", "job.yaml"]


def test_a_rival_run_waits_for_the_lock_or_gives_up(dray, faults):
    write({"other.csv": "6,c\n"} | OLD_FOLDER)
    rival = ["copy", "other.csv", "w/out", *APPEND]
    at = number_of(faults, "rename", TO_FOLDER + APPEND)
    with faults.paused(*TO_FOLDER, *APPEND, at=at) as job:
        assert "another run" in dray(*rival, "--lock-timeout", "50ms", status=1).stderr
        with dray.start(*rival) as waiting:
            assert resume(job)[0] == 0
            waiting.communicate()
    assert waiting.returncode == 0
    assert lines("w/out") == [*OLD, *NEW, "6,c"]
    assert leftovers() == []


@pytest.mark.parametrize(("mode", "winners"), [("create", 1), ("append", 6), ("overwrite", 6)])
def test_runs_that_start_together_never_damage_each_other(dray, mode, winners):
    inputs = {f"{i}.csv": [f"{i},{row}" for row in range(2000)] for i in range(6)}
    write({name: "\n".join(rows) for name, rows in inputs.items()})
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": None}
    jobs = [dray.start("copy", name, "a/b/out", "--mode", mode, **quiet) for name in inputs]
    assert sorted(job.wait() for job in jobs) == [0] * winners + [1] * (6 - winners)
    if mode == "append":
        assert sorted(lines("a/b/out")) == sorted(itertools.chain(*inputs.values()))
    else:
        assert lines("a/b/out") in inputs.values()
    assert leftovers() == []


@pytest.mark.parametrize(("args", "file"), [(TO_FILE, "w/out.csv"), (TO_FOLDER, "w/out/theirs")])
def test_create_never_replaces_what_another_program_made_meanwhile(faults, args, file):
    with faults.paused(*args, at=number_of(faults, "rename", args)) as job:
        write({file: "theirs"})
        status, messages = resume(job)
    assert (status, "already exists" in messages) == (1, True)
    assert lines(args[2]) == ["theirs"]
    assert leftovers() == []


def test_append_keeps_what_another_program_wrote_meanwhile(faults):
    args = TO_FOLDER + APPEND
    with faults.paused(*args, at=number_of(faults, "rename", args)) as job:
        write({"w/out/other": "theirs"})
        assert resume(job)[0] == 0
    assert lines("w/out") == ["theirs", *NEW]


def replace_input():
    write({"other.csv": INPUT})
    shutil.copystat("in.csv", "other.csv")
    os.replace("other.csv", "in.csv")


CHANGES = {
    "grew": lambda: write({"in.csv": INPUT + "6,c\n"}),
    "shrank": lambda: os.truncate("in.csv", len(INPUT) - 4),
    "was replaced": replace_input,
    "was removed": lambda: os.remove("in.csv"),
    "changed": lambda: os.utime("in.csv", (1, 1)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_an_input_that_changes_during_the_run_fails_it(faults, change):
    with faults.paused(*TO_FILE, at=1) as job:
        CHANGES[change]()
        status, messages = resume(job)
    assert (status, f"the file {change}" in messages) == (1, True)
    assert not Path("w").exists()


def test_an_input_that_changed_since_an_interrupted_append_is_not_added_again(dray, faults):
    args = TO_FOLDER + APPEND
    faults.run(*args, at=number_of(faults, "unlink", args), action="kill")
    CHANGES["grew"]()
    assert "input has changed" in dray(*args, status=1).stderr
    assert lines("w/out") == NEW


def test_a_recovery_that_fails_half_way_says_that_rows_show(dray, faults):
    write(OLD_FOLDER)
    args = TO_FOLDER + APPEND
    faults.run(*args, at=number_of(faults, "rename", args), action="kill")
    assert lines("w/out") == OLD
    faults.run(*args, at=3, action="fail", status=4)
    assert lines("w/out") == OLD + NEW
    dray(*args)
    assert (lines("w/out"), leftovers()) == (OLD + NEW, [])


def test_a_later_overwrite_clears_away_an_interrupted_run(dray, faults):
    faults.run(*TO_FILE, at=number_of(faults, "unlink", TO_FILE), action="kill")
    dray("copy", "-", "w/out.csv", "-w", "header=false", *OVERWRITE, stdin=b"6,c\n")
    assert (tree("w"), lines("w/out.csv")) == (["out.csv"], ["6,c"])


def test_a_torn_line_in_the_journal_is_skipped(dray, faults):
    faults.run(*TO_FILE, at=number_of(faults, "unlink", TO_FILE), action="kill")
    journal = Path("w/.out.csv.dray")
    journal.write_bytes(journal.read_bytes()[:-20])
    assert "interrupted run" in dray(*TO_FILE).stderr
    assert (tree("w"), lines("w/out.csv")) == (["out.csv"], NEW)


@pytest.mark.parametrize("record", ["w/.out.dray", "w/out/_dray/0123.json"])
def test_a_record_from_a_newer_dray_is_refused(dray, faults, record):
    write(OLD_FOLDER | {record: json.dumps({"version": 2}) + "\n"})
    before = tree()
    assert "newer dray" in dray(*TO_FOLDER, *APPEND, status=1).stderr
    assert tree() == before
