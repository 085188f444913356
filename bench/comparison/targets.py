"""Every test, and what Farspan aims at in it on each transport."""

from dataclasses import dataclass

from .figures import FARSPAN, MACHINE, OPEN_MPI, Figure, Samples, Series, Source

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
    relation: str = "of"  # between the outcome and the reference's figure

    def judge(self, samples: Samples, transport: str, test: str) -> Outcome | None:
        theirs = Source(self.who, transport, self.test or test)
        speeds = samples.speeds(Source(FARSPAN, transport, test), theirs, self.scale)
        reference = samples.median(theirs)
        if not speeds or not reference:
            return None
        met = speeds.median() >= self.factor
        if self.who == OPEN_MPI:
            return Outcome(f"{speeds.median():.2f}x", met)
        if self.as_time:
            speeds = Series({number: 1 / speed for number, speed in speeds.values.items()})
        reference = Figure(reference.value * self.scale, reference.unit)
        return Outcome(
            f"{speeds.median():.3g} {self.relation} {reference} ({speeds.spread()})", met
        )


@dataclass(frozen=True)
class Ceiling:
    """Farspan's figure is under `limit`."""

    limit: float
    words: str

    def judge(self, samples: Samples, transport: str, test: str) -> Outcome | None:
        ours = samples.median(Source(FARSPAN, transport, test))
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
    heat: str | None = None  # another test, whose run gives this figure too
    only_on: str | None = None  # a transport, if the test tells nothing on the other

    def goals(self, transport: str) -> tuple[Goal, ...]:
        return self.shm if transport == "shm" else self.iwarp

    def suits(self, transport: str) -> bool:
        return self.only_on in (None, transport)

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
    words = f"within {factor:g} times {words}"
    return (Speed(1 / factor, words, who, test, scale, as_time=True, relation="times"),)


def round_trips(count: float) -> tuple[Goal, ...]:
    return within(count, "a TCP round trip", MACHINE, "tcp_pingpong", scale=2)


def per_round_trip(count: int) -> tuple[Goal, ...]:
    words = f"{count} in a TCP round trip"
    return (Speed(count, words, MACHINE, "tcp_pingpong", scale=2, relation="in"),)


def near(bare_program: str) -> tuple[Goal, ...]:
    """For a target that may be beyond the machine."""
    return within(1.2, "the bare program", MACHINE, bare_program)


def flag_exchanges(count: float) -> tuple[Goal, ...]:
    return within(count, "an exchange of flags", MACHINE, "flag_exchange")


NO_SLOWER: tuple[Goal, ...] = (Speed(0.95, "no slower"),)
LIKE_THE_HEAP = share_of(0.9, "a put to the heap", FARSPAN, "put8_quiet")
LIKE_HUGE_PAGES = share_of(0.7, "private huge pages", MACHINE, "bare_table_updates")
LIKE_ALONE = within(1.2, "a search with no calls", FARSPAN, "work_stealing_alone")
FEW_PAGE_TABLES: tuple[Goal, ...] = (Ceiling(205, "under 205 KiB/GiB"),)
SMALL_MEMORY: tuple[Goal, ...] = (Ceiling(8, "under 8 MiB"),)
ASLEEP: tuple[Goal, ...] = (Ceiling(1, "under 1% of a core"),)


def small_operation(name: str) -> Test:
    bare = within(1.5, "the bare instruction", MACHINE, f"bare_{name}")
    return Test(name, "shmem-bench", times(3) + bare, round_trips(1.3))


def bandwidth(name: str, size: str, of_stream: float, core: bool) -> Test:
    return Test(
        f"{name}_bw_{size}",
        "shmem-bench",
        share_of(0.85, "memcpy", MACHINE, f"memcpy_{size}"),
        share_of(of_stream, "a TCP stream", MACHINE, "tcp_stream"),
        core,
    )


def window(name: str, size: str, of_stream: float) -> Test:
    goals = share_of(of_stream, "a TCP stream", MACHINE, "tcp_stream") + near(f"tcp_window_{size}")
    return Test(f"{name}_window_{size}", "shmem-bench", (), goals, only_on="iwarp")


def short_put(length: int) -> Test:
    goals = share_of(0.8, "the rate at 8 B", FARSPAN, "putmem8_rate") if length != 8 else ()
    return Test(f"putmem{length}_rate", "shmem-bench", goals, (), only_on="shm")


def busy_target(rhythm: str) -> tuple[Test, Test]:
    name = f"busy_{rhythm}"
    tail_goals = round_trips(6) + near("tcp_wakeup_p90")
    return (
        Test(name, "busy", (), round_trips(3) + near("tcp_wakeup"), only_on="iwarp"),
        Test(f"{name}_p90", "busy", (), tail_goals, heat=name, only_on="iwarp"),
    )


def nas(kernel: str, ranks: int) -> Test:
    on_iwarp = times(1.2) if ranks == 2 and kernel in ("is", "cg") else NO_SLOWER
    return Test(f"nas_{kernel}_{ranks}", kernel, NO_SLOWER, on_iwarp, core=False, ranks=ranks)


def with_checkpoint_folder(kernel: str) -> Test:
    goals = within(1.01, "the run without", FARSPAN, f"nas_{kernel}_2")
    return Test(f"nas_{kernel}_folder", kernel, goals, goals, core=False, checkpoint_folder=True)


KERNELS = ("is", "cg", "ep", "mg", "ft")
RHYTHMS = ("100us", "1ms", "20ms", "phases")
WINDOW_SHARES = {"1k": 0.3, "8k": 0.6, "64k": 0.7}

TESTS = (
    small_operation("put8_quiet"),
    small_operation("get8"),
    small_operation("fetch_add"),
    Test("put8_nbi_rate", "shmem-bench", times(3), per_round_trip(400)),
    Test("get8_nbi_rate", "shmem-bench", times(3), per_round_trip(200)),
    *map(short_put, (8, 13, 32, 64)),
    Test("put8_pingpong", "shmem-bench", NO_SLOWER, times(1.5)),
    Test("barrier", "shmem-bench", flag_exchanges(1.5), times(1.5) + near("tcp_exchange")),
    Test("sum_8", "shmem-bench", flag_exchanges(2), times(1.5) + near("tcp_exchange")),
    Test("gups", "shmem-bench", times(1.5), times(30)),
    bandwidth("put", "4m", 0.7, core=True),
    bandwidth("get", "4m", 0.7, core=True),
    *(window(name, *row) for name in ("put", "get") for row in WINDOW_SHARES.items()),
    *(test for rhythm in RHYTHMS for test in busy_target(rhythm)),
    Test("table_updates", "table", LIKE_HUGE_PAGES + near("bare_table_calls"), (), only_on="shm"),
    Test("table_page_tables", "table", FEW_PAGE_TABLES, (), heat="table_updates", only_on="shm"),
    Test("hash_table", "hash-table", times(1.5), times(3)),
    Test(
        "work_stealing",
        "work-stealing",
        times(1.5) + LIKE_ALONE,
        times(3) + near("tcp_work_stealing"),
    ),
    Test("work_stealing_alone", "work-stealing", (), (), heat="work_stealing"),
    Test("put8_static", "shmem-bench", LIKE_THE_HEAP, ()),
    Test("empty_job", "empty", times(8), times(8)),
    Test("idle_memory", "idle", SMALL_MEMORY, SMALL_MEMORY),
    Test("idle_in_barrier", "idle", ASLEEP, ASLEEP),
    Test("idle_in_wait", "idle", ASLEEP, ASLEEP),
    Test("iput_rate", "shmem-bench", times(5), times(100), core=False),
    Test("alltoall_4k", "shmem-bench", NO_SLOWER, times(1.5), core=False),
    Test("sum_1m", "shmem-bench", times(2), NO_SLOWER, core=False),
    Test("lock_unlock", "shmem-bench", times(3), times(1.5), core=False),
    bandwidth("put", "64k", 0.6, core=False),
    bandwidth("get", "64k", 0.6, core=False),
    *(nas(kernel, ranks) for ranks in (2, 8) for kernel in KERNELS),
    with_checkpoint_folder("is"),
    with_checkpoint_folder("cg"),
)
