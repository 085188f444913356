/* Every kind of change to files is undone, whichever way the program makes it. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/undo/trials.h"

TestSuite(undo, .init = require_checkpoints);
TestSuite(beginning, .init = require_checkpoints);

// clang-format off
#define CONTENTS(X) \
    X(appends) \
    X(writes_in_the_middle) \
    X(writes_through_copied_descriptors) \
    X(truncates) \
    X(allocates_and_punches_holes) \
    X(rewrites) \
    X(writes_vectors) \
    X(prints_to_a_descriptor) \
    X(copies_in_the_kernel) \
    X(writes_asynchronously) \
    X(calls_syscall) \
    X(keeps_a_mapping) \
    X(maps_for_a_moment) \
    X(makes_a_mapping_writable_later) \
    X(grows_a_mapping) \
    X(writes_from_threads) \
    X(jumps_out_of_writes)

#define NAMES(X) \
    X(creates) \
    X(makes_and_removes_folders) \
    X(renames) \
    X(renames_over_files) \
    X(renames_folders) \
    X(exchanges_names) \
    X(links) \
    X(links_symbolically) \
    X(removes) \
    X(removes_open_files) \
    X(writes_through_a_removed_link) \
    X(works_in_a_folder_called_nfs) \
    X(publishes_an_open_file) \
    X(changes_modes) \
    X(sets_times_in_other_ways) \
    X(sets_times) \
    X(protects_its_results) \
    X(works_from_a_folders_descriptor) \
    X(makes_temporary_files) \
    X(names_a_nameless_file) \
    X(uses_posix_shared_memory) \
    X(fails_to_change_things)

#define STREAMS(X) \
    X(updates_a_stream) \
    X(appends_to_a_stream) \
    X(seeks_in_a_new_stream) \
    X(rewinds_a_stream_once) \
    X(reopens_streams) \
    X(redirects_its_errors) \
    X(rotates_logs) \
    X(creates_logs_early) \
    X(reads_what_it_wrote)

#define CHILDREN(X) \
    X(calls_system) \
    X(runs_common_tools) \
    X(calls_popen) \
    X(forks) \
    X(forks_and_execs) \
    X(spawns) \
    X(spawns_with_prepared_actions)
// clang-format on

#define WORD(scenario) #scenario " "
#define ALL_BUT_CHILDREN CONTENTS(WORD) NAMES(WORD) STREAMS(WORD)

#define UNDO_TEST(scenario)               \
    Test(undo, a_job_that_##scenario)     \
    {                                     \
        check_undo(SCENARIOS(#scenario)); \
    }
CONTENTS(UNDO_TEST)
NAMES(UNDO_TEST)
STREAMS(UNDO_TEST)
CHILDREN(UNDO_TEST)
UNDO_TEST(writes_thousands_of_files)

Test(beginning, contents)
{
    check_undo_to_the_beginning(SCENARIOS(CONTENTS(WORD)));
}

Test(beginning, names)
{
    check_undo_to_the_beginning(SCENARIOS(NAMES(WORD)));
}

Test(beginning, streams)
{
    check_undo_to_the_beginning(SCENARIOS(STREAMS(WORD)));
}

Test(beginning, children)
{
    check_undo_to_the_beginning(SCENARIOS(CHILDREN(WORD)));
}

static void check_both(const struct trial *trial)
{
    check_undo(trial);
    check_undo_to_the_beginning(trial);
}

Test(undo, several_ranks_on_the_same_files)
{
    check_both(&(struct trial){FILE_JOB, "shares_files", 3});
}

Test(undo, one_rank_writes_to_a_file_that_another_has_mapped)
{
    check_both(&(struct trial){FILE_JOB, "writes_beside_anothers_mapping", 2});
}

Test(undo, several_ranks_that_append_similar_lines)
{
    check_undo(&(struct trial){FILE_JOB, "appends_similar_lines", 2});
}

Test(undo, one_rank_writes_to_files_as_another_moves_them)
{
    crash_after_a_checkpoint(&(struct trial){FILE_JOB, "writes_to_files_as_they_move", 2});
    struct command *job = resume("");
    assert_as_in_snapshot("at-checkpoint");
    complete(job);
}

Test(undo, one_rank_changes_files_as_another_moves_their_folder)
{
    check_undo(&(struct trial){FILE_JOB, "changes_files_as_their_folder_moves", 2});
}

Test(undo, changes_before_the_library_starts_and_after_it_ends)
{
    cr_assert(setenv("LIFE_LOG", "life", 1) == 0);
    check_both(SCENARIOS("appends"));
}

#define JOB_SOURCES                                                                             \
    "-D_GNU_SOURCE '" FILES "'/programs/job/main.c '" FILES "'/programs/job/contents.c '" FILES \
    "'/programs/job/names.c '" FILES "'/programs/job/streams.c"

Test(undo, a_fortified_build_with_large_file_names)
{
    build_program("oshcc -O1 -D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64", JOB_SOURCES);
    check_undo(&(struct trial){"../program", ALL_BUT_CHILDREN, 1});
}

static void check_static_build(const char *compiler, const char *arguments)
{
    if (access(STAGE "/lib/libfarspan.a", F_OK) != 0)
        cr_skip_test("this build was configured with --disable-static");
    build_program(compiler, arguments);
    check_undo(&(struct trial){"../program", ALL_BUT_CHILDREN, 1});
}

Test(undo, a_build_with_the_static_library)
{
    check_static_build("cc", JOB_SOURCES
                       " $(PKG_CONFIG_PATH='" STAGE "/lib/pkgconfig' pkg-config "
                       "--static --cflags --libs farspan | sed 's/-lfarspan/-l:libfarspan.a/')");
}

Test(undo, a_wholly_static_build)
{
    assert_success(run(MAKE_STATIC_ISAL));
    check_static_build("oshcc -static -L.", JOB_SOURCES);
}

Test(undo, cxx_streams)
{
    build_program("oshc++ -std=c++17", "'" FILES "/programs/streams.cc'");
    check_both(&(struct trial){"../program", NULL, 1});
}

Test(undo, fortran)
{
    build_program("oshfort", "'" FILES "/programs/records.f90'");
    check_both(&(struct trial){"../program", NULL, 2});
}

Test(undo, upc_io)
{
    build_program("upcc", "'" FILES "/programs/out_of_core.upc'");
    check_both(&(struct trial){"../program", NULL, 2});
}

Test(undo, python)
{
    check_both(&(struct trial){PYTHON_SCRIPT, NULL, 1});
}

static bool is_locked(const char *path)
{
    const int fd = open(path, O_RDWR);
    struct flock lock = {.l_type = F_WRLCK};
    cr_assert(fcntl(fd, F_GETLK, &lock) == 0 && close(fd) == 0);
    return lock.l_type != F_UNLCK;
}

Test(undo, the_programs_locks_are_kept)
{
    const char *path = "work/holds_a_lock/data";
    struct command *job = start_trial(SCENARIOS("holds_a_lock"), "");
    advance(job, 2);
    cr_assert(is_locked(path), "lost by a write");
    checkpoint();
    cr_assert(is_locked(path), "lost by a checkpoint");
    advance(job, 4);
    cr_assert(is_locked(path), "lost by a write after the checkpoint");
    crash(job);
    job = resume("");
    cr_assert(is_locked(path), "lost by the restart");
    advance(job, 6);
    cr_assert(is_locked(path), "lost by a write after the restart");
    complete(job);
    assert_as_if_undisturbed(SCENARIOS("holds_a_lock"), STEPS);
}
