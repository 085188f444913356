"""Every test, and what Farspan aims at in it on each transport."""

from dataclasses import dataclass

from .figures import FARSPAN, MACHINE, OPEN_MPI, Figure, Samples

TRANSPORTS = ("shm", "iwarp")


@dataclass(frozen=True)
class Outcome:
    reached: str
    met: bool


@dataclass(frozen=True)
class Speed:
    """Farspan has at least `factor` times the speed of a reference."""

    factor: float
    words: str
    who: str = OPEN_MPI
    test: str | None = None  # if the reference is another test than the one being judged
    scale: float = 1  # how many of the reference's operations make one of ours
    as_time: bool = False  # `words` speak of time, so the outcome does too

    def judge(self, samples: Samples, transport: str, test: str) -> Outcome | None:
        ours = samples.median(FARSPAN, transport, test)
        reference = samples.median(self.who, transport, self.test or test)
        if not ours or not reference:
            return None
        reference = Figure(reference.value * self.scale, reference.unit)
        speed = ours.speed_against(reference)
        reached = f"{1 / speed:.3f} times" if self.as_time else f"{speed:.2f}x"
        if self.who != OPEN_MPI:
            reached += f" {reference}" if self.as_time else f" of {reference}"
        return Outcome(reached, speed >= self.factor)


@dataclass(frozen=True)
class Ceiling:
    """Farspan's figure is under `limit`."""

    limit: float
    words: str

    def judge(self, samples: Samples, transport: str, test: str) -> Outcome | None:
        ours = samples.median(FARSPAN, transport, test)
        return Outcome(str(ours), ours.value < self.limit) if ours else None


Goal = Speed | Ceiling


@dataclass(frozen=True)
class Test:
    """On each transport, reaching any one of the goals meets the target."""

    name: str
    program: str
    shm: tuple[Goal, ...]
    iwarp: tuple[Goal, ...]
    core: bool = True
    ranks: int = 2
    checkpoint_folder: bool = False  # one is set, and no checkpoint is taken

    def goals(self, transport: str) -> tuple[Goal, ...]:
        return self.shm if transport == "shm" else self.iwarp

    def references(self, transport: str, who: str) -> set[str]:
        """The other tests, of `who`, without which this one cannot be judged."""
        return {
            goal.test
            for goal in self.goals(transport)
            if isinstance(goal, Speed) and goal.who == who and goal.test
        }


def times(factor: float) -> tuple[Goal, ...]:
    return (Speed(factor, f"{factor:g}x"),)


def share_of(factor: float, words: str, who: str, test: str) -> tuple[Goal, ...]:
    return (Speed(factor, f"{factor:g} of {words}", who, test),)


def within(factor: float, words: str, who: str, test: str, scale: float = 1) -> tuple[Goal, ...]:
    return (Speed(1 / factor, f"within {factor:g} times {words}", who, test, scale, as_time=True),)


NO_SLOWER: tuple[Goal, ...] = (Speed(0.95, "no slower"),)
ROUND_TRIP = within(1.3, "a TCP round trip", MACHINE, "tcp_pingpong", scale=2)
LIKE_THE_HEAP = share_of(0.9, "a put to the heap", FARSPAN, "put8_quiet")
SMALL_MEMORY: tuple[Goal, ...] = (Ceiling(8, "under 8 MiB"),)
ASLEEP: tuple[Goal, ...] = (Ceiling(1, "under 1% of a core"),)


def small_operation(name: str) -> Test:
    bare = within(1.5, "the bare instruction", MACHINE, f"bare_{name}")
    return Test(name, "shmem-bench", times(3) + bare, ROUND_TRIP)


def bandwidth(name: str, size: str, of_stream: float, core: bool) -> Test:
    return Test(
        f"{name}_bw_{size}",
        "shmem-bench",
        share_of(0.85, "memcpy", MACHINE, f"memcpy_{size}"),
        share_of(of_stream, "a TCP stream", MACHINE, "tcp_stream"),
        core,
    )


def nas(kernel: str, ranks: int) -> Test:
    on_iwarp = times(1.2) if ranks == 2 and kernel in ("is", "cg") else NO_SLOWER
    return Test(f"nas_{kernel}_{ranks}", kernel, NO_SLOWER, on_iwarp, core=False, ranks=ranks)


def with_checkpoint_folder(kernel: str) -> Test:
    goals = within(1.01, "the run without", FARSPAN, f"nas_{kernel}_2")
    return Test(f"nas_{kernel}_folder", kernel, goals, goals, core=False, checkpoint_folder=True)


KERNELS = ("is", "cg", "ep", "mg", "ft")

TESTS = (
    small_operation("put8_quiet"),
    small_operation("get8"),
    small_operation("fetch_add"),
    Test("put8_nbi_rate", "shmem-bench", times(3), times(100)),
    Test("put8_pingpong", "shmem-bench", NO_SLOWER, times(1.5)),
    Test("barrier", "shmem-bench", NO_SLOWER, times(1.5)),
    Test("gups", "shmem-bench", times(1.5), times(30)),
    bandwidth("put", "4m", 0.7, core=True),
    bandwidth("get", "4m", 0.7, core=True),
    Test("put8_static", "shmem-bench", LIKE_THE_HEAP, ()),
    Test("empty_job", "empty", times(8), times(8)),
    Test("idle_memory", "idle", SMALL_MEMORY, SMALL_MEMORY),
    Test("idle_in_barrier", "idle", ASLEEP, ASLEEP),
    Test("idle_in_wait", "idle", ASLEEP, ASLEEP),
    Test("iput_rate", "shmem-bench", times(5), times(100), core=False),
    Test("sum_8", "shmem-bench", NO_SLOWER, times(1.5), core=False),
    Test("alltoall_4k", "shmem-bench", NO_SLOWER, times(1.5), core=False),
    Test("sum_1m", "shmem-bench", times(2), NO_SLOWER, core=False),
    Test("lock_unlock", "shmem-bench", times(3), times(1.5), core=False),
    bandwidth("put", "64k", 0.6, core=False),
    bandwidth("get", "64k", 0.6, core=False),
    *(nas(kernel, ranks) for ranks in (2, 8) for kernel in KERNELS),
    with_checkpoint_folder("is"),
    with_checkpoint_folder("cg"),
)
