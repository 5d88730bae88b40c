"""Runs the programs that need several processes, and checks what they write and say. `.ci/checks/mpi` builds them.

Usage: jobs.py PROCESSES_TEST TABLE_TEST TRAIN_GPT
"""

import csv
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy
from safetensors.numpy import load_file

TESTS, TABLE, TRAIN_GPT = (str(Path(path).resolve()) for path in sys.argv[1:])
WORK = tempfile.TemporaryDirectory()
FOLDER = Path(WORK.name)
SMALL = ["--batch", "7", "--context", "16", "--width", "24", "--heads", "3", "--sample", "20", "--save-every", "10"]


def start(count, *command, **settings):
    launcher = ["mpirun", "--oversubscribe", "-n", str(count)] if count else []
    environment = os.environ | {name: str(value) for name, value in settings.items()}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*launcher, *map(str, command)], cwd=FOLDER, env=environment, **pipes)


def passes(count, *command, **settings):
    job = start(count, *command, **settings)
    written, errors = job.communicate(timeout=600)
    assert job.returncode == 0, f"{command} on {count} processes:\n{written}\n{errors}"
    return written, errors


def fails(job, *words):
    said = "".join(job.communicate(timeout=60))
    assert job.returncode != 0 and all(part in said for part in words), f"{job.args} lacks {words}:\n{said}"


def tests(count, program, *filters, inner=1):
    written, _ = passes(count, program, "--test-threads=1", *filters, SHAPEWISE_TEST_INNER=inner)
    assert " passed" in written and " 0 passed" not in written, written


def library():
    for count, inner in [(2, 1), (2, 2), (3, 1), (3, 3), (4, 1), (4, 2), (4, 4), (6, 3)]:
        tests(count, TESTS, inner=inner)
    for count in (2, 3, 4):
        tests(count, TESTS, "--ignored", "alone_")
    for count in (1, 2, 3):
        tests(count, TABLE)


def failures():
    disagree = "the processes disagree"
    for name, words in {
        "another_collective": [disagree, "process 0 is at `mean_all`", "process 3 is at `sum_all`"],
        "another_size": [disagree, "T=2]", "T=3]"],
        "another_batch": [disagree, "Shard<B>=8]", "Shard<B>=9]"],
        "another_seed": [disagree, "generator in the state [0, 0]", "generator in the state [1, 0]"],
        "another_gradient": [disagree, "`backward`", "[[6], [6]]"],
        "another_path": [disagree, "false.npy", "true.npy"],
        "another_group": ["has not reached `sum`", "SHAPEWISE_TIMEOUT"],
        "one_leaves": [disagree, "process 3 is at the end of its program", "`as_shard`"],
        "one_panics": ["the last process gives up", "process 3 is at the end of its program"],
        "one_stalls": ["has not reached `as_shard`", "within 2 s"],
    }.items():
        patience = 2 if "SHAPEWISE_TIMEOUT" in words or "within 2 s" in words else 600
        test = [TESTS, "--ignored", "--nocapture", "--exact", f"failures::{name}"]
        fails(start(4, *test, SHAPEWISE_TEST_INNER=2, SHAPEWISE_TIMEOUT=patience), *words)
    fails(start(2, TRAIN_GPT, "--out", "unsharded"), "2 processes are running; pass --shard")


def losses(folder):
    with open(FOLDER / folder / "losses.csv") as file:
        return {(row["name"], int(row["step"])): float(row["value"]) for row in csv.DictReader(file)}


def assert_same_run(folder, plain):
    got, want = losses(folder), losses(plain)
    assert got.keys() == want.keys() and ("training", 49) in want, folder
    gap = max(abs(got[key] - want[key]) for key in want)
    assert gap < 1e-4, f"{folder}: the losses differ by {gap}"
    assert sorted(os.listdir(FOLDER / folder)) == ["checkpoint.safetensors", "losses.csv", "losses.svg"], folder
    got, want = (load_file(FOLDER / name / "checkpoint.safetensors") for name in (folder, plain))
    assert {name: value.shape for name, value in got.items()} == {name: value.shape for name, value in want.items()}
    # Adam turns the rounding errors in a gradient that is truly zero, such as that of the keys' bias, into whole steps.
    for name in (name for name in want if "in_proj_bias" not in name):
        numpy.testing.assert_allclose(got[name], want[name], atol=2e-3, err_msg=f"{folder}: {name}")


def training():
    text, _ = passes(0, TRAIN_GPT, *SMALL, "--steps", 50, "--out", "plain")
    for count in (1, 2, 3, 4):
        for way in ("batch", "heads", "both"):
            folder = f"{way}{count}"
            written, said = passes(count, TRAIN_GPT, *SMALL, "--steps", 50, "--shard", way, "--out", folder)
            assert written == text and said.count("step    50") == 1, (written, said)
            assert_same_run(folder, "plain")
    passes(4, TRAIN_GPT, *SMALL, "--steps", 50, "--shard", "both", "--stop-at", 20, "--out", "moved")
    for count, more in [(3, ["--shard", "batch", "--stop-at", 30]), (0, ["--stop-at", 40]), (2, ["--shard", "heads"])]:
        passes(count, TRAIN_GPT, "--resume", "--save-every", 10, "--out", "moved", *more)
    assert_same_run("moved", "plain")


def killing():
    """Kills each process in turn while the job saves at every step."""
    for victim in (0, 1):
        folder = FOLDER / f"killed{victim}"
        job = start(2, TRAIN_GPT, *SMALL, "--steps", 10**6, "--save-every", 1, "--shard", "heads", "--out", folder)
        deadline = time.monotonic() + 60
        while not (folder / "checkpoint.safetensors").exists():
            assert job.poll() is None and time.monotonic() < deadline, job.communicate()
            time.sleep(0.01)
        children = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
        os.kill(int(children[victim]), signal.SIGKILL)
        fails(job, "exited on signal 9")
        _, said = passes(3, TRAIN_GPT, "--resume", "--stop-at", 0, "--sample", 5, "--shard", "batch", "--out", folder)
        assert "at step" in said and "at step 0 " not in said, said


for part in (library, failures, training, killing):
    started = time.monotonic()
    part()
    print(f"{part.__name__} passed in {time.monotonic() - started:.0f} s", flush=True)
