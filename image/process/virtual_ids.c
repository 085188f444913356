/* The table of names and ids. */
#include "image/process/virtual_ids.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/compiler.h"
#include "base/os/pid.h"
#include "image/linking/real.h"

#define VARIABLE "FSP_PROCESS_ALIAS"

enum {
    /* A signal handler may block during a hold, or jump out of it, so it cannot be for ever. */
    MOST_STOPS_PUT_OFF = 64
};

struct process {
    pid_t name;
    pid_t id;
};

static struct process process;
static struct process parent;
static struct process *peers;
static uint32_t peer_count;
static struct fsp_virtual_id *threads;
static uint32_t thread_room;
static _Atomic uint32_t thread_count;
static FSP_THREAD_LOCAL volatile uint8_t hold;

static void *map(size_t size)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* A table that is outgrown stays, since a thread may have been stopped while reading it. */
bool fsp_virtual_ids_reset(pid_t process_name, pid_t parent_name, uint32_t count)
{
    if (count > thread_room) {
        thread_room = 2 * count;
        threads = map(thread_room * sizeof *threads);
    }
    thread_count = 0;
    peer_count = 0;
    process = (struct process){.name = process_name, .id = fsp_kernel_pid()};
    parent = (struct process){.name = parent_name, .id = REAL(getppid)()};
    if (parent.name <= 1 || parent.id <= 1) /* an orphan is to know that it is one */
        parent = (struct process){0};
    return threads != MAP_FAILED;
}

struct fsp_virtual_id *fsp_virtual_id_add_thread(pid_t name, pid_t id)
{
    struct fsp_virtual_id *ids = &threads[thread_count++];
    *ids = (struct fsp_virtual_id){.name = name, .id = id};
    return ids;
}

bool fsp_virtual_ids_reserve_peers(uint32_t count)
{
    peers = peers ?: map(count * sizeof *peers);
    return peers != MAP_FAILED;
}

void fsp_virtual_id_add_peer(pid_t name, pid_t id)
{
    peers[peer_count++] = (struct process){name, id};
}

struct fsp_virtual_id_variable fsp_virtual_id_export(void)
{
    struct fsp_virtual_id_variable variable;
    snprintf(variable.text, sizeof variable.text, VARIABLE "=%d %d", process.name, process.id);
    return variable;
}

void fsp_virtual_id_inherit(void)
{
    char *text = getenv(VARIABLE);
    if (!text)
        return;
    process.name = (pid_t)strtol(text, &text, 10);
    process.id = (pid_t)strtol(text, NULL, 10);
}

bool fsp_runs_restored_code(void)
{
    return process.id != 0;
}

bool fsp_is_restarted_process(void)
{
    return process.id && process.id == fsp_kernel_pid();
}

struct fsp_virtual_id *fsp_virtual_id_of_thread(pid_t name)
{
    for (uint32_t i = 0; i < thread_count; i++)
        if (threads[i].name == name)
            return fsp_is_restarted_process() ? &threads[i] : NULL;
    return NULL;
}

static bool is_child(pid_t id)
{
    const int saved_errno = errno;
    siginfo_t unused;
    const bool found = waitid(P_PID, (id_t)id, &unused, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
    errno = saved_errno;
    return found;
}

bool fsp_name_is_ambiguous(pid_t name)
{
    return name == process.name && fsp_is_restarted_process() && is_child(name);
}

pid_t fsp_peer_id(pid_t name)
{
    for (uint32_t i = 0; name != parent.name && i < peer_count; i++)
        if (peers[i].name == name)
            return peers[i].id;
    return name == parent.name ? parent.id : 0;
}

pid_t fsp_peer_name(pid_t id)
{
    for (uint32_t i = 0; i < peer_count; i++)
        if (peers[i].id == id)
            return peers[i].name;
    return fsp_process_name(id);
}

pid_t fsp_process_id(pid_t name)
{
    if (!process.id || name == 0 || name == -1)
        return name;
    if (name == process.name || name == -process.name) {
        const pid_t id = process.name == fsp_kernel_pid() ? process.name : process.id;
        return name < 0 ? -id : id;
    }
    const pid_t id = fsp_peer_id(name);
    return id && (fsp_is_restarted_process() || name != fsp_kernel_pid()) && !is_child(name) ? id
                                                                                             : name;
}

pid_t fsp_process_name(pid_t id)
{
    return id == process.id ? process.name : id == parent.id ? parent.name : id;
}

pid_t fsp_task_id(pid_t name)
{
    for (uint32_t i = 0; name > 0 && name != process.name && i < thread_count; i++) {
        if (threads[i].namesake == name)
            return threads[i].name;
        if (threads[i].name == name && fsp_is_restarted_process() && !is_child(name))
            return threads[i].id;
    }
    return fsp_process_id(name);
}

uint8_t fsp_ids_hold(void)
{
    const uint8_t outer_hold = hold;
    hold = MOST_STOPS_PUT_OFF;
    atomic_signal_fence(memory_order_seq_cst);
    return outer_hold;
}

/* A thread that has put off a stop waits to be asked again, or a loop could do so for ever. */
void fsp_ids_release(const uint8_t *outer_hold)
{
    atomic_signal_fence(memory_order_seq_cst);
    const bool was_asked = hold != MOST_STOPS_PUT_OFF;
    hold = *outer_hold;
    if (was_asked && !*outer_hold) {
        const int saved_errno = errno;
        const struct timespec patience = {.tv_nsec = 10000000};
        REAL(syscall)(SYS_futex, &(int){0}, FUTEX_WAIT_PRIVATE, 0, &patience);
        errno = saved_errno;
    }
}

bool fsp_ids_put_off_stop(void)
{
    return hold > 0 && --hold > 0;
}
