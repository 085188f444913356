/* Each waiting thread describes itself, since only it can read its own stack safely. */
#include "am/stats/query.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>
#include <xxhash.h>

#include "am/self.h"
#include "am/stats/query_format.h"
#include "base/clock.h"
#include "base/elf/call_site.h"
#include "base/ipc/local_service.h"
#include "base/os/pid.h"
#include "base/sync.h"

_Atomic uint32_t fsp_query_round;
FSP_THREAD_LOCAL uint32_t fsp_query_round_answered;

static int listener = -1;
static struct fsp_spinlock lock;
static struct fsp_query_answer answer;

int fsp_query_open(void)
{
    const struct fsp_local_name name = fsp_local_service_name(FSP_QUERY_SERVICE);
    fsp_local_socket_open(&name, &listener);
    return listener;
}

void fsp_query_close(void)
{
    if (listener >= 0)
        close(listener);
    listener = -1;
}

uint32_t fsp_query_clock(void)
{
    return (uint32_t)(fsp_time_of_day() / FSP_MILLISECOND) ?: 1;
}

static void word_awaited(const struct fsp_awaited *awaited, char *text, size_t size)
{
    if (!awaited) {
        snprintf(text, size, "polls");
    } else if (awaited->kind == FSP_AWAITS_RANK) {
        snprintf(text, size, "waits for rank %u", awaited->rank);
    } else if (awaited->kind == FSP_AWAITS_WORD) {
        const uintptr_t address = (uintptr_t)awaited->word;
        const uint64_t offset = address - (uintptr_t)fsp_segments[FSP_SEGMENT_HEAP].base;
        if (offset < fsp_heap_size)
            snprintf(text, size, "waits for a change at byte %" PRIu64 " of the heap", offset);
        else
            snprintf(text, size, "waits for a change to a static variable");
    } else {
        snprintf(text, size, "waits");
    }
}

void fsp_query_describe(const struct fsp_awaited *awaited, uint32_t since, int64_t idle)
{
    const char *call = NULL;
    const struct fsp_call_site site = fsp_call_into_library(&call);
    struct fsp_query_wait wait = {.offset = site.offset,
                                  .is_tail_call = site.is_tail_call,
                                  .seen_at = fsp_time_of_day(),
                                  .waited = -1};
    if (awaited) {
        const int32_t milliseconds = since ? (int32_t)(fsp_query_clock() - since) : 0;
        wait.waited = FSP_MAX(milliseconds, 0) * FSP_MILLISECOND;
        /* A wait for a rank or a word is over in one step. Any other may be for a long transfer,
         * which gets on for as long as there is traffic. */
        wait.stalled = awaited->kind == FSP_AWAITS_SOMETHING ? idle : wait.waited;
    }
    snprintf(wait.call, sizeof wait.call, "%s", call ? call : "");
    snprintf(wait.file, sizeof wait.file, "%s", site.file);
    word_awaited(awaited, wait.awaited, sizeof wait.awaited);

    /* Another look may have begun meanwhile, and this is the answer to that one. */
    fsp_spinlock_take(&lock);
    fsp_query_round_answered = fsp_query_round;
    if (answer.wait_count < FSP_QUERY_MOST_THREADS)
        answer.waits[answer.wait_count++] = wait;
    fsp_spinlock_release(&lock);
}

static void tell(const struct fsp_am_job *job, int asker)
{
    struct ucred launcher = {0};
    socklen_t size = sizeof launcher;
    getsockopt(job->lifeline, SOL_SOCKET, SO_PEERCRED, &launcher, &size);
    answer.job = XXH3_64bits(job->secret, sizeof(uint64_t) * 2);
    answer.rank = job->rank;
    answer.size = job->size;
    answer.launcher = launcher.pid;
    answer.process = fsp_kernel_pid();
    snprintf(answer.program, sizeof answer.program, "%s", program_invocation_short_name);
    send(asker, &answer, sizeof answer, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void fsp_query_serve(const struct fsp_am_job *job)
{
    uint8_t kind = 0;
    struct fsp_local_datagram request = {.data = &kind, .length = sizeof kind};
    if (fsp_local_socket_receive(listener, &request) != FSP_OK)
        return;
    fsp_spinlock_take(&lock);
    if (kind == FSP_QUERY_LOOK) {
        answer.wait_count = 0;
        fsp_query_round++;
    } else if (kind == FSP_QUERY_TELL && request.fd_count == 1) {
        tell(job, request.fds[0]);
    }
    fsp_spinlock_release(&lock);
    fsp_local_datagram_close_fds(&request);
}
