# The NAS kernels. They are ordinary OpenSHMEM programs, and are not installed.
noinst_PROGRAMS += bench/nas/cg bench/nas/ep bench/nas/ft bench/nas/is bench/nas/mg

noinst_LTLIBRARIES += bench/nas/libnas.la
bench_nas_libnas_la_SOURCES = bench/nas/nas.c bench/nas/nas.h
NAS_LIBS = bench/nas/libnas.la libfarspan.la -lm
NAS_LINK_FLAGS = $(AM_LDFLAGS) -no-install

bench_nas_cg_SOURCES = bench/nas/cg.c bench/nas/cg_matrix.c bench/nas/cg_matrix.h
bench_nas_cg_LDADD = $(NAS_LIBS)
bench_nas_cg_LDFLAGS = $(NAS_LINK_FLAGS)

bench_nas_ep_SOURCES = bench/nas/ep.c
bench_nas_ep_LDADD = $(NAS_LIBS)
bench_nas_ep_LDFLAGS = $(NAS_LINK_FLAGS)

bench_nas_ft_SOURCES = bench/nas/ft.c bench/nas/ft_fourier.c bench/nas/ft_fourier.h
bench_nas_ft_LDADD = $(NAS_LIBS)
bench_nas_ft_LDFLAGS = $(NAS_LINK_FLAGS)

bench_nas_is_SOURCES = bench/nas/is.c
bench_nas_is_LDADD = $(NAS_LIBS)
bench_nas_is_LDFLAGS = $(NAS_LINK_FLAGS)

bench_nas_mg_SOURCES = bench/nas/mg.c bench/nas/mg_grid.c bench/nas/mg_grid.h
bench_nas_mg_LDADD = $(NAS_LIBS)
bench_nas_mg_LDFLAGS = $(NAS_LINK_FLAGS)

noinst_PROGRAMS += bench/nas/cg-checkpointed bench/nas/ft-checkpointed
NAS_WRAPPED_TIMER = $(NAS_LINK_FLAGS) -Wl,--wrap=nas_start_timer,--wrap=nas_stop_timer

bench_nas_cg_checkpointed_SOURCES = $(bench_nas_cg_SOURCES) bench/checkpointed.c
bench_nas_cg_checkpointed_LDADD = $(NAS_LIBS)
bench_nas_cg_checkpointed_LDFLAGS = $(NAS_WRAPPED_TIMER)

bench_nas_ft_checkpointed_SOURCES = $(bench_nas_ft_SOURCES) bench/checkpointed.c
bench_nas_ft_checkpointed_LDADD = $(NAS_LIBS)
bench_nas_ft_checkpointed_LDFLAGS = $(NAS_WRAPPED_TIMER)
