"""The OpenSHMEM libraries under test: how to find each, build with it and launch its jobs."""

import os
import shutil
from abc import ABC, abstractmethod
from pathlib import Path

from .commands import Command, Failure, run
from .figures import FARSPAN, OPEN_MPI
from .targets import KERNELS

BENCH = Path(__file__).resolve().parent.parent


def compile_program(compiler: str | Path, name: str, output: Path) -> None:
    if name in KERNELS:
        arguments = ["-O3", *sorted(BENCH.glob(f"nas/{name}*.c")), BENCH / "nas/nas.c", "-lm"]
    elif name == "limits":
        sources = sorted(BENCH.glob("bare/*.c"))
        arguments = ["-O2", f"-I{BENCH.parent}", *sources, "-pthread", "-lisal"]
    else:
        arguments = ["-O2", BENCH / f"{name}.c"]
    run([compiler, "-D_GNU_SOURCE", *map(str, arguments), "-o", output])


def build_farspan(folder: Path) -> Path:
    """Builds this source tree, and returns the prefix of the install."""
    source = BENCH.parent
    prefix = folder / "prefix"
    if not (source / "configure").exists():
        run([source / "autogen.sh"], folder=source)
    if not (folder / "Makefile").exists():
        folder.mkdir(exist_ok=True)
        run([source / "configure", "--disable-static", f"--prefix={prefix}"], folder=folder)
    run(["make", f"-j{len(os.sched_getaffinity(0))}", "install"], folder=folder)
    return prefix


class Library(ABC):
    name: str

    def __init__(self, compiler: Path, launcher: Path) -> None:
        self.compiler = compiler
        self.launcher = launcher

    @abstractmethod
    def version(self) -> str:
        """Such as 4.1.4."""

    @abstractmethod
    def launch(self, transport: str, ranks: int) -> Command:
        """A command line that lacks only the program."""


class Farspan(Library):
    name = FARSPAN

    def __init__(self, prefix: Path) -> None:
        super().__init__(prefix / "bin/oshcc", prefix / "bin/oshrun")
        self._tool = prefix / "bin/farspan"
        if not self._tool.exists():
            raise Failure(f"{prefix} is not a Farspan install: it has no bin/farspan")

    def version(self) -> str:
        return run([self._tool, "--version"]).split()[-1]

    def launch(self, transport: str, ranks: int) -> Command:
        return [self.launcher, "-np", str(ranks), "--transport", transport]


class OpenMpi(Library):
    name = OPEN_MPI

    _ALWAYS = "--mca memory ^patcher --mca pml ob1"
    _LAUNCHER_ON_LOOPBACK = "--mca oob_tcp_if_include lo"  # version 5 then finds no interface
    _TRANSPORTS = {
        "shm": "-x UCX_TLS=posix,sysv,self --mca btl vader,self",
        "iwarp": "-x UCX_TLS=tcp,self -x UCX_NET_DEVICES=lo"
        " --mca btl tcp,self --mca btl_tcp_if_include lo",
    }
    _A_CORE_EACH = "--bind-to core"
    _OVERSUBSCRIBED = "--oversubscribe --bind-to none --mca mpi_yield_when_idle 1"

    def __init__(self, prefix: Path) -> None:
        super().__init__(prefix / "bin/oshcc", prefix / "bin/oshrun")
        self._info = prefix / "bin/oshmem_info"
        if not all(map(shutil.which, (self.compiler, self.launcher, self._info))):
            raise Failure(
                f"there is no Open MPI in {prefix}: install the Debian packages openmpi-bin and"
                " libopenmpi-dev, or pass --without-open-mpi"
            )
        self._launcher_options = self._LAUNCHER_ON_LOOPBACK if self.version() < "5" else ""

    def version(self) -> str:
        return run([self._info, "--version"]).splitlines()[0].split()[-1].lstrip("v")

    def launch(self, transport: str, ranks: int) -> Command:
        placement = self._A_CORE_EACH if ranks <= 2 else self._OVERSUBSCRIBED
        options = " ".join(
            (placement, self._ALWAYS, self._launcher_options, self._TRANSPORTS[transport])
        )
        as_root = ["--allow-run-as-root"] if os.geteuid() == 0 else []
        return [self.launcher, *as_root, *options.split(), "-np", str(ranks)]
