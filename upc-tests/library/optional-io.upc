/* upc_io.h. It works in the current folder, which all threads must share. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <upc_io.h>

#include "check.h"

enum { LENGTH = 700 };

shared [3] int out[LENGTH * THREADS];
shared [5] int in[LENGTH * THREADS];

static upc_file_t *scratch(int flags)
{
    upc_file_t *file =
        upc_all_fopen("scratch", flags | UPC_RDWR | UPC_CREATE | UPC_EXCL | UPC_DELETE_ON_CLOSE, 0, NULL);
    CHECK(file);
    return file;
}

static void a_common_pointer_moves_a_whole_array(void)
{
    const long size = sizeof out;
    upc_file_t *file = scratch(UPC_COMMON_FP);
    upc_forall (int i = 0; i < LENGTH * THREADS; i++; &out[i])
        out[i] = i;
    CHECK(upc_all_fwrite_shared(file, out, 3, sizeof(int), LENGTH * THREADS, 0) == size);
    CHECK(upc_all_fsync(file) == 0 && upc_all_fget_size(file) == size);
    CHECK(upc_all_fseek(file, 8 - size, UPC_SEEK_END) == 8);
    CHECK(upc_all_fread_shared(file, in, 5, sizeof(int), LENGTH * THREADS, 0) == size - 8);
    upc_forall (int i = 0; i < LENGTH * THREADS; i++; &in[i])
        CHECK(in[i] == (i < LENGTH * THREADS - 2 ? i + 2 : 0));
    CHECK(upc_all_fseek(file, 0, UPC_SEEK_CUR) == size);
    CHECK(upc_all_fread_local(file, &(int){0}, 1, 1, 0) == -1 && errno == EINVAL);
    CHECK(upc_all_fclose(file) == 0 && access("scratch", F_OK) != 0);
}

static void individual_pointers_move_apart(void)
{
    upc_file_t *file = scratch(UPC_INDIVIDUAL_FP);
    int pair[2] = {MYTHREAD, -MYTHREAD}, is_done = 0;
    upc_all_fseek(file, MYTHREAD * sizeof pair, UPC_SEEK_SET);
    upc_all_fwrite_local_async(file, pair, sizeof(int), 2, UPC_IN_NOSYNC | UPC_OUT_NOSYNC);
    CHECK(upc_all_fcntl(file, UPC_ASYNC_OUTSTANDING, NULL) == 1 && upc_all_fclose(file) == -1);
    CHECK(upc_all_fwait_async(file) == sizeof pair && upc_all_fwait_async(file) == -1);
    upc_all_fsync(file);
    upc_all_fseek(file, NEXT_THREAD * sizeof pair, UPC_SEEK_SET);
    CHECK(upc_all_fread_local(file, pair, sizeof(int), 1, 0) == sizeof(int) && *pair == NEXT_THREAD);
    upc_all_fread_shared_async(file, &in[5 * NEXT_THREAD], 0, sizeof(int), 1, 0);
    while (!is_done)
        CHECK(upc_all_ftest_async(file, &is_done) == sizeof(int) || !is_done);
    CHECK(in[5 * MYTHREAD] == -MYTHREAD && upc_all_fread_local(file, NULL, 0, 5, 0) == 0);
    CHECK(upc_all_fclose(file) == 0);
}

static void lists_need_not_line_up(void)
{
    upc_file_t *file = scratch(UPC_COMMON_FP);
    char text[] = "abcdef", back[7] = "";
    const upc_local_memvec_t pieces[] = {{text + 4, 2}, {NULL, 0}, {text, 4}}, whole = {back, 6};
    const upc_filevec_t extents[] = {{3 * MYTHREAD, 3}, {3 * (THREADS + MYTHREAD), 3}};
    const upc_shared_memvec_t spread = {in, 2, 6};
    CHECK(upc_all_fwrite_list_local(file, 3, pieces, 2, extents, 0) == 6);
    CHECK(upc_all_fread_list_local(file, 1, &whole, 2, extents, 0) == 6 && !strcmp(back, "efabcd"));
    CHECK(upc_all_fread_list_local(file, 1, &whole, 1, extents, 0) == -1 && errno == EINVAL);
    const size_t count = IS_LAST_THREAD;
    CHECK(upc_all_fread_list_shared(file, count, &spread, 2 * count, extents, 0) == 6 * (long)count);
    CHECK(((shared [2] char *)in)[2] == 'a' && ((shared [2] char *)in)[5] == 'd');
    CHECK(upc_all_fwrite_list_shared(file, 1, &spread, 1, &(upc_filevec_t){6 * MYTHREAD, 6}, 0) == 6);
    CHECK(upc_all_fseek(file, 0, UPC_SEEK_CUR) == 0 && upc_all_fclose(file) == 0);
}

static void strong_writes_do_not_interleave(void)
{
    upc_file_t *file = scratch(UPC_INDIVIDUAL_FP | UPC_STRONG_CA);
    char bytes[100];
    upc_filevec_t extents[100];
    for (int i = 0; i < 100; i++)
        extents[i] = (upc_filevec_t){i, 1};
    memset(bytes, MYTHREAD, sizeof bytes);
    upc_all_fwrite_list_local(file, 1, &(upc_local_memvec_t){bytes, 100}, 100, extents, UPC_OUT_NOSYNC);
    CHECK(upc_all_fread_local(file, bytes, 1, 100, 0) == 100 && !memcmp(bytes, bytes + 1, 99));
    CHECK(upc_all_fclose(file) == 0);
}

static void sizes_modes_and_hints_can_change(void)
{
    const upc_hint_t *hints;
    const char *name;
    struct stat status;
    upc_file_t *file = upc_all_fopen("kept", UPC_WRONLY | UPC_COMMON_FP | UPC_CREATE | UPC_TRUNC, 1,
                                     &(upc_hint_t){"file_perm", "0600"});
    CHECK(stat("kept", &status) == 0 && (status.st_mode & 0777) == 0600);
    CHECK(upc_all_fset_size(file, 50) == 0 && upc_all_fpreallocate(file, 10) == 0);
    CHECK(upc_all_fget_size(file) == 50 && upc_all_fseek(file, -1, UPC_SEEK_SET) == -1);
    CHECK(upc_all_fcntl(file, UPC_SET_HINT, &(upc_hint_t){"file_perm", "0644"}) == 0);
    CHECK(upc_all_fcntl(file, UPC_GET_HINTS, &hints) == 1 && !strcmp(hints->value, "0644"));
    CHECK(upc_all_fcntl(file, UPC_GET_FN, &name) == 0 && !strcmp(name, "kept"));
    CHECK(upc_all_fclose(file) == 0 && upc_all_fclose(file) == -1 && errno == EBADF);

    file = upc_all_fopen("kept", UPC_RDONLY | UPC_COMMON_FP | UPC_APPEND | UPC_DELETE_ON_CLOSE, 0, NULL);
    CHECK(upc_all_fseek(file, 0, UPC_SEEK_CUR) == 50 && upc_all_fset_size(file, 1) == -1);
    CHECK(upc_all_fwrite_shared(file, out, 3, 1, 1, 0) == -1 && errno == EBADF);
    CHECK(upc_all_fcntl(file, UPC_SET_INDIVIDUAL_FP, NULL) == 0);
    CHECK(upc_all_fcntl(file, UPC_SET_STRONG_CA_SEMANTICS, NULL) == 0);
    CHECK(upc_all_fcntl(file, UPC_GET_FP, NULL) == UPC_INDIVIDUAL_FP);
    CHECK(upc_all_fcntl(file, UPC_GET_FL, NULL) & upc_all_fcntl(file, UPC_GET_CA_SEMANTICS, NULL));
    CHECK(upc_all_fseek(file, 0, UPC_SEEK_CUR) == 0 && upc_all_fclose(file) == 0);
}

static void every_thread_gets_the_same_error(void)
{
    CHECK(!upc_all_fopen("absent", UPC_RDONLY | UPC_COMMON_FP, 0, NULL) && errno == ENOENT);
    CHECK(!upc_all_fopen("absent", UPC_RDWR | UPC_CREATE, 0, NULL) && errno == EINVAL);
    scratch(UPC_COMMON_FP); /* left open: the next run needs the exit to delete it */
    CHECK(!upc_all_fopen("scratch", UPC_RDWR | UPC_COMMON_FP | UPC_CREATE | UPC_EXCL, 0, NULL));
    CHECK(errno == EEXIST);
}

int main(void)
{
    CHECK(__UPC_IO__ == 1);
    RUN(a_common_pointer_moves_a_whole_array);
    RUN(individual_pointers_move_apart);
    RUN(lists_need_not_line_up);
    RUN(strong_writes_do_not_interleave);
    RUN(sizes_modes_and_hints_can_change);
    RUN(every_thread_gets_the_same_error);
    return passed();
}
