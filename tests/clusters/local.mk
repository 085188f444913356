TESTS += tests/clusters/lab
check_PROGRAMS += tests/clusters/lab
tests_clusters_lab_SOURCES = \
	tests/clusters/cluster.c tests/clusters/cluster.h \
	tests/clusters/faults.c \
	tests/clusters/launchers.c \
	tests/clusters/scale.c \
	tests/clusters/slurm.c
tests_clusters_lab_CFLAGS = $(TEST_CFLAGS)
tests_clusters_lab_LDADD = $(RUNNER_LIBS)
EXTRA_DIST += tests/clusters/place.c tests/clusters/tally.c
