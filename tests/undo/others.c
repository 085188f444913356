/* Only the job's own changes are undone. Where others' are in the way, the restart is refused. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/undo/trials.h"

TestSuite(others, .init = require_checkpoints);

#define LOGS SCENARIOS("logs")
#define TABLES SCENARIOS("adds_to_tables")

static void assert_holds(const char *path, const char *words)
{
    const char *found = assert_success(run("printf %%s \"$(xargs <%s)\"", path))->out;
    cr_assert_str_eq(found, words, "%s holds '%s', not '%s'", path, found, words);
}

static void add_to_tables(const char *line)
{
    assert_success(run("echo %s | tee -a work/adds_to_tables/by-*", line));
}

static void assert_tables_hold(const char *words)
{
    assert_holds("work/adds_to_tables/by-descriptor", words);
    assert_holds("work/adds_to_tables/by-reopening", words);
    assert_holds("work/adds_to_tables/by-stream", words);
}

static struct command *save_tables_before_step_3(void)
{
    struct command *job = start_trial(TABLES, "");
    advance(job, 3);
    checkpoint();
    return job;
}

Test(others, lines_added_after_the_crash_are_kept)
{
    crash_after_a_checkpoint(TABLES);
    add_to_tables("theirs");
    complete(resume(""));
    assert_tables_hold("0 1 2 theirs 3 4 5 6 7 8 9");
}

Test(others, lines_between_the_jobs_own_are_kept)
{
    struct command *job = save_tables_before_step_3();
    add_to_tables("first");
    advance(job, 5);
    add_to_tables("second");
    advance(job, 7);
    crash(job);
    job = resume("");
    assert_tables_hold("0 1 2 first second");
    advance(job, 5);
    add_to_tables("third");
    crash(job);
    complete(resume(""));
    assert_tables_hold("0 1 2 first second third 3 4 5 6 7 8 9");
}

Test(others, another_jobs_lines_are_kept)
{
    struct command *job = save_tables_before_step_3();
    advance(job, 5);
    assert_success(run("cd work && STEPS=2 oshrun -np 1 --checkpoint-dir ../other " FILE_JOB
                       "adds_to_tables"));
    advance(job, 7);
    crash(job);
    complete(resume(""));
    assert_tables_hold("0 1 2 0 1 3 4 5 6 7 8 9");
}

Test(others, a_new_folder_stays_for_their_file_and_the_job_makes_it_again)
{
    crash_after_a_checkpoint(SCENARIOS("makes_and_removes_folders"));
    assert_success(run("cd work/makes_and_removes_folders && echo theirs >folder.6/notes"));
    struct command *job = resume("");
    advance(job, 7);
    crash(job);
    advance(job = resume(""), 7);
    assert_holds("work/makes_and_removes_folders/folder.6/notes", "theirs");
    assert_success(run("rm work/makes_and_removes_folders/folder.6/notes"));
    complete(job);
    assert_as_if_undisturbed(SCENARIOS("makes_and_removes_folders"), STEPS);
}

Test(others, excluded_files_stay_as_the_job_left_them)
{
    struct command *job =
        start_trial(SCENARIOS("appends creates removes"), "--undo-exclude appends:./creates/");
    advance(job, 3);
    checkpoint();
    assert_success(run("cp -r work at-checkpoint"));
    advance(job, 7);
    crash(job);
    assert_success(run("cp -r work at-crash"));
    crash(resume(""));
    assert_success(run("diff -r work/appends at-crash/appends && diff -rx fifo.? work/creates "
                       "at-crash/creates && diff -r work/removes at-checkpoint/removes"));
}

Test(others, renames_and_links_between_excluded_files_and_the_rest_are_undone)
{
    const struct trial *trial = SCENARIOS("renames_to_and_from_scratch");
    struct command *job = start_trial(trial, "--undo-exclude '*.tmp'");
    advance(job, 3);
    checkpoint();
    take_snapshot("at-checkpoint");
    advance(job, 7);
    crash(job);
    job = resume("");
    assert_as_in_snapshot("at-checkpoint");
    complete(job);
    assert_as_if_undisturbed(trial, STEPS);
}

Test(others, a_file_that_the_job_only_touched_may_be_shortened)
{
    crash_after_a_checkpoint(SCENARIOS("changes_closed_files"));
    assert_success(run("echo theirs | tee expected >work/changes_closed_files/old.0"));
    complete(resume(""));
    assert_success(run("cmp expected work/changes_closed_files/old.0"));
}

Test(others, after_a_clean_stop_nothing_is_undone)
{
    struct command *job = start_trial(SCENARIOS("adds_to_tables creates rewrites"), "");
    advance(job, 2);
    checkpoint();
    advance(job, 4);
    stop_job(job);
    add_to_tables("theirs");
    assert_success(run("cd work && rm creates/new.3 && echo theirs >rewrites/old.3"));
    take_snapshot("after-the-stop");
    job = resume("");
    assert_as_in_snapshot("after-the-stop");
    complete(job);
    assert_tables_hold("0 1 2 3 theirs 4 5 6 7 8 9");
    cr_assert_str_empty(run("find ck -name '*.from-byte-*'")->out);
}

Test(others, files_that_the_job_has_not_changed_since_are_left_alone)
{
    crash_after_a_checkpoint(SCENARIOS("rewrites"));
    assert_success(run("cd work/rewrites && echo edited >old.1 && echo more >>old.2 && "
                       "echo theirs >notes"));
    complete(resume(""));
    assert_holds("work/rewrites/old.1", "edited");
    assert_holds("work/rewrites/old.2", "2 more");
    assert_holds("work/rewrites/notes", "theirs");
}

/* Fortran opens its inputs for writing too. */
Test(others, a_fortran_input_keeps_what_was_added_to_it)
{
    build_program("oshfort", "'" FILES "/programs/records.f90'");
    crash_after_a_checkpoint(&(struct trial){"../program", NULL, 1});
    assert_success(run("echo more >>work/old.0"));
    complete(resume(""));
    assert_holds("work/log.0", "0 1 2 3 4 5 6 7 8 9");
    cr_assert_str_eq(run("tail -n 2 work/old.0")->out, "120\nmore\n");
}

/* After the crash, `edit` runs in the scenario's folder. */
#define REFUSAL(name, scenario, edit, pattern)                \
    Test(others, name##_is_refused)                           \
    {                                                         \
        crash_after_a_checkpoint(SCENARIOS(scenario));        \
        assert_success(run("cd work/" scenario " && " edit)); \
        assert_refused("", "/" scenario "/" pattern);         \
    }
#define OVERWRITE(file, offset) "printf X | dd conv=notrunc bs=1 seek=" #offset " of=" file

REFUSAL(an_edit_of_the_bytes_that_the_job_wrote, "writes_in_the_middle", OVERWRITE("data", 100),
        "data")
REFUSAL(an_edit_of_a_closed_file, "rewrites", OVERWRITE("old.5", 0), "old.5")
REFUSAL(an_edit_of_a_new_file, "creates", OVERWRITE("new.5", 0), "new.5")
REFUSAL(an_edit_of_a_logs_new_lines, "logs", OVERWRITE("written", 8), "written")
REFUSAL(a_replaced_file, "writes_in_the_middle", "seq 20000 >new && mv new data", "data")
REFUSAL(a_closed_log_that_was_rewritten, "logs", "echo something else entirely >closed", "closed")
REFUSAL(a_log_that_was_emptied_and_has_grown_again, "logs", "seq 10 20 >appended", "appended")
REFUSAL(a_shortened_output, "logs", "echo >written", "written")
REFUSAL(a_closed_file_that_was_cut, "changes_closed_files", "truncate -s 99 data", "data")
REFUSAL(a_missing_output, "logs", "rm written", "written.*--map-path")
REFUSAL(a_new_file_in_the_place_of_a_removed_one, "removes", "echo theirs >old.5", "old.5")
REFUSAL(a_change_to_an_input_that_the_job_made, "reads_what_it_wrote", "echo 7 >own", "own")
REFUSAL(a_write_that_bypassed_libc, "bypasses_libc", "true", "data")

Test(others, an_edit_of_a_file_that_only_a_newer_checkpoint_has_mapped_is_refused)
{
    struct command *job = start_trial(SCENARIOS("maps_an_open_file_later"), "");
    advance(job, 3);
    checkpoint();
    advance(job, 5);
    checkpoint();
    advance(job, 7);
    crash(job);
    assert_success(run("rm -r ck/checkpoint-000002"));
    flip_byte("work/maps_an_open_file_later/data", 0.99);
    assert_refused("", "/maps_an_open_file_later/data");
}

/* ext4 gives a new file the inode number of the one that was removed last. */
Test(others, a_new_file_with_the_old_ones_inode_is_not_taken_for_it)
{
    crash_after_a_checkpoint(LOGS);
    const struct command *search = assert_success(
        run("set -e; cd work/logs; old=$(stat -c %%i written); rm written; for i in $(seq 999); do "
            "seq 10 20 >$i; [ $(stat -c %%i $i) != $old ] || exec mv -v $i written; done"));
    if (!*search->out)
        cr_skip_test("this file system did not use the inode number again");
    assert_refused("", "/logs/written");
}

Test(others, a_refused_restart_works_once_the_file_is_back)
{
    crash_after_a_checkpoint(LOGS);
    assert_success(run("mv work/logs/written aside && seq 10 20 >work/logs/written"));
    assert_refused("", "/logs/written");
    assert_success(run("mv aside work/logs/written"));
    complete(resume(""));
    assert_as_if_undisturbed(LOGS, STEPS);
}

Test(others, a_replaced_log_is_accepted_if_a_map_names_it)
{
    crash_after_a_checkpoint(LOGS);
    assert_success(run("cd work/logs && seq 10 20 >new && mv new written"));
    assert_refused("--map-path work=work", "/logs/written.*--map-path");
    complete(resume("--map-path work/logs/written=work/logs/written"));
}

Test(others, the_map_that_a_refusal_suggests_works_in_a_moved_folder)
{
    crash_after_a_checkpoint(LOGS);
    assert_success(run("cd work && cp -r logs new && rm -r logs/* && seq 10 20 >new/written"));
    const char *advice =
        strstr(assert_refused("--map-path work/logs=work/new", "/new/written.*--map-path")->err,
               "--map-path");
    char options[1024];
    snprintf(options, sizeof options, "--map-path work/logs=work/new %s", advice);
    complete(resume(options));
}

#define PORTABLE SCENARIOS("logs writes_in_the_middle renames_over_files removes creates")

Test(others, outputs_may_be_replaced_by_their_copies)
{
    crash_after_a_checkpoint(PORTABLE);
    assert_success(run("cp -r work copy && rm -r work && mv copy work"));
    complete(resume(""));
    assert_as_if_undisturbed(PORTABLE, STEPS);
}

Test(others, changes_are_undone_where_the_files_have_moved)
{
    crash_after_a_checkpoint(PORTABLE);
    assert_success(run("mv work moved"));
    struct command *job = resume("--map-path work=moved");
    advance(job, 6);
    crash(job);
    complete(resume("--map-path work=moved"));
    assert_success(run("mv moved work"));
    assert_as_if_undisturbed(PORTABLE, STEPS);
}
