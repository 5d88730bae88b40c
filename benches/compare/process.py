"""Building a peer that is a program, and talking to it: one tab-separated line in, one line out."""

import json
import os
import subprocess
from pathlib import Path


def cargo_build(folder: Path, *options: str, **settings: str) -> Path:
    """The first program that Cargo builds there, with these options and environment variables."""
    command = ["cargo", "build", *options, "--message-format=json-render-diagnostics"]
    built = subprocess.run(
        command, cwd=folder, env=os.environ | settings, stdout=subprocess.PIPE, text=True, check=True
    )
    return next(Path(path) for line in built.stdout.splitlines() if (path := json.loads(line).get("executable")))


class Process:
    """A running program, with these environment variables."""

    def __init__(self, program: Path, **settings: str) -> None:
        pipe = subprocess.PIPE
        self.program = program
        self.process = subprocess.Popen([program], stdin=pipe, stdout=pipe, text=True, env=os.environ | settings)

    def ask(self, *request: object) -> str:
        assert self.process.stdin and self.process.stdout
        print(*request, sep="\t", file=self.process.stdin, flush=True)
        reply: str = self.process.stdout.readline()
        if not reply:
            raise SystemExit(f"{self.program} ended on the request {request}")
        return reply.strip()
