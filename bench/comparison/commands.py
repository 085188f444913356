"""Runs a command to its end, and leaves none of its processes behind."""

import contextlib
import os
import shlex
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

Command = Sequence[str | Path]


class Failure(Exception):
    """Its text is ready for the user."""


def _stop(process: "subprocess.Popen[str]") -> None:
    """Asks first, because a launcher knows best where its ranks are."""
    process.terminate()
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(3)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def run(
    command: Command,
    *,
    variables: Mapping[str, str] | None = None,
    folder: Path | None = None,
    timeout: float | None = None,
) -> str:
    """Returns the command's output."""
    shown = shlex.join(map(str, command))
    try:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={**os.environ, **(variables or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            process_group=0,
        )
    except OSError as error:
        raise Failure(f"cannot run {command[0]}: {error.strerror}") from None
    with process:
        try:
            output, errors = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            _stop(process)
            raise Failure(f"no end after {timeout:.0f} s: {shown}") from None
        except BaseException:
            _stop(process)
            raise
    if process.returncode != 0:
        last_lines = (errors or output).splitlines()[-20:]
        raise Failure("\n".join([f"status {process.returncode}: {shown}", *last_lines]))
    return output
