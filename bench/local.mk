# The micro-benchmarks, and the script that compares them with a peer's. None is installed.
noinst_PROGRAMS += bench/collectives bench/empty bench/hoard bench/idle bench/limits \
	bench/shmem-bench
BENCH_LINK_FLAGS = $(AM_LDFLAGS) -no-install

bench_collectives_SOURCES = bench/collectives.c bench/bench.h
bench_collectives_LDADD = libfarspan.la
bench_collectives_LDFLAGS = $(BENCH_LINK_FLAGS)

bench_empty_LDADD = libfarspan.la
bench_empty_LDFLAGS = $(BENCH_LINK_FLAGS)

bench_hoard_SOURCES = bench/hoard.c bench/bench.h
bench_hoard_LDADD = libfarspan.la
bench_hoard_LDFLAGS = $(BENCH_LINK_FLAGS)

bench_idle_SOURCES = bench/idle.c bench/bench.h bench/job.h
bench_idle_LDADD = libfarspan.la
bench_idle_LDFLAGS = $(BENCH_LINK_FLAGS)

bench_limits_SOURCES = bench/bare/bare.h bench/bare/limits.c bench/bare/stealing.c \
	bench/bare/tcp.c bench/bench.h bench/tree-search.h
bench_limits_LDADD = $(ISAL_LIBS)

bench_shmem_bench_SOURCES = bench/shmem-bench.c bench/bench.h bench/job.h
bench_shmem_bench_LDADD = libfarspan.la
bench_shmem_bench_LDFLAGS = $(BENCH_LINK_FLAGS)

noinst_PROGRAMS += bench/busy bench/hash-table bench/table bench/work-stealing

bench_busy_SOURCES = bench/busy.c bench/bench.h bench/job.h
bench_busy_LDADD = libfarspan.la
bench_busy_LDFLAGS = $(BENCH_LINK_FLAGS)

bench_hash_table_SOURCES = bench/hash-table.c bench/bench.h bench/job.h
bench_hash_table_LDADD = libfarspan.la
bench_hash_table_LDFLAGS = $(BENCH_LINK_FLAGS)

bench_table_SOURCES = bench/table.c bench/bench.h bench/job.h
bench_table_LDADD = libfarspan.la
bench_table_LDFLAGS = $(BENCH_LINK_FLAGS)

bench_work_stealing_SOURCES = bench/work-stealing.c bench/bench.h bench/job.h bench/tree-search.h
bench_work_stealing_LDADD = libfarspan.la
bench_work_stealing_LDFLAGS = $(BENCH_LINK_FLAGS)

noinst_PROGRAMS += bench/pause
bench_pause_SOURCES = bench/pause.c bench/bench.h
bench_pause_LDADD = libfarspan.la
bench_pause_LDFLAGS = $(BENCH_LINK_FLAGS)

noinst_PROGRAMS += bench/verbs-probe
bench_verbs_probe_SOURCES = bench/verbs-probe.c bench/bench.h
bench_verbs_probe_LDADD = libfarspan.la
bench_verbs_probe_LDFLAGS = $(BENCH_LINK_FLAGS)
EXTRA_DIST += bench/rdma-cases.sh

EXTRA_DIST += bench/checkpoint-cost bench/compare bench/plot bench/update-page \
	bench/comparison/__init__.py \
	bench/comparison/commands.py \
	bench/comparison/figures.py \
	bench/comparison/libraries.py \
	bench/comparison/report.py \
	bench/comparison/rounds.py \
	bench/comparison/targets.py
EXTRA_DIST += bench/README.md bench/upc bench/upcxx-bench.cpp
include bench/nas/local.mk

noinst_PROGRAMS += bench/footprint
bench_footprint_LDADD = libfarspan.la
bench_footprint_LDFLAGS = $(BENCH_LINK_FLAGS)
EXTRA_DIST += bench/scale

noinst_PROGRAMS += bench/file-output
bench_file_output_SOURCES = bench/file-output.c bench/bench.h
bench_file_output_LDADD = libfarspan.la
bench_file_output_LDFLAGS = $(BENCH_LINK_FLAGS)
