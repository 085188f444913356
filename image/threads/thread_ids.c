/* Each thread keeps its real id in its own storage, which libc clears when it reuses a stack. */
#include "image/threads/thread_ids.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/arch/processor.h"
#include "image/linking/interpose.h"
#include "image/threads/libc_insides.h"

enum {
    ID_LIMIT = 1 << 22, /* no kernel gives out this one or any above it */
    KEYS_WITH_ROOM = 32,
};

struct id_pair {
    pid_t id;
    pid_t name; /* libc gives the child of a fork a new one, which needs no virtual id */
};

static FSP_THREAD_LOCAL volatile struct id_pair own;
static FSP_THREAD_LOCAL volatile bool is_exiting;
static pthread_key_t exit_key;
static _Atomic pid_t next_unused_name = ID_LIMIT;
static atomic_int inheriting_mutexes;

pid_t fsp_kernel_tid(void)
{
    return (pid_t)FSP_KERNEL(SYS_gettid, 0);
}

pid_t fsp_thread_own_name(void)
{
    const pid_t id = fsp_kernel_tid();
    return id == own.id ? own.name : id;
}

volatile pid_t *fsp_thread_name(pthread_t thread)
{
    return (pid_t *)(thread + fsp_libc_thread_id_offset());
}

pid_t fsp_thread_changed_id(pthread_t thread)
{
    if (!fsp_runs_restored_code())
        return 0;
    /* This variable lies at the same distance from every thread's descriptor. */
    const volatile struct id_pair *ids = (void *)(thread + ((uintptr_t)&own - pthread_self()));
    return *fsp_thread_name(thread) == ids->name && ids->id != ids->name ? ids->id : 0;
}

static void rename_owner(const struct robust_list_head *head, const struct robust_list *entry)
{
    pthread_mutex_t *mutex =
        FSP_CONTAINER_OF((const char *)entry + head->futex_offset, pthread_mutex_t, __data.__lock);
    int *word = &mutex->__data.__lock;
    int seen = __atomic_load_n(word, __ATOMIC_RELAXED);
    while ((seen & FUTEX_TID_MASK) == own.name &&
           !__atomic_compare_exchange_n(word, &seen, (seen & ~FUTEX_TID_MASK) | own.id, false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
    if (mutex->__data.__owner == own.name)
        mutex->__data.__owner = own.id;
}

/* When a thread dies, the kernel frees only the robust mutexes that hold its id. So at the last
 * moment the id becomes its name, there and in libc. */
static void give_up_name(void)
{
    FSP_HOLD_IDS;
    is_exiting = true;
    const struct robust_list_head *head = NULL;
    size_t size;
    FSP_KERNEL(SYS_get_robust_list, 0, (long)&head, (long)&size);
    if (!head || head->list.next == &head->list || !fsp_thread_changed_id(pthread_self()))
        return;
    for (const struct robust_list *entry = head->list.next;
         (entry = (const void *)fsp_align_down((uintptr_t)entry, 2)) != &head->list;
         entry = entry->next)
        rename_owner(head, entry);
    *fsp_thread_name(pthread_self()) = own.name = own.id;
}

/* libc runs destructors in rounds, and the program's may still unlock something. */
static void on_thread_exit(void *round)
{
    if ((uintptr_t)round < PTHREAD_DESTRUCTOR_ITERATIONS)
        pthread_setspecific(exit_key, (char *)round + 1);
    else
        give_up_name();
}

/* This early, the key is one of those for which every thread has room without allocating. */
__attribute__((constructor(101))) static void create_exit_key(void)
{
    pthread_key_create(&exit_key, on_thread_exit);
}

__attribute__((destructor(101))) static void on_process_exit(void)
{
    if (fsp_is_restarted_process())
        give_up_name();
}

static void take_name(pid_t name)
{
    own = (struct id_pair){fsp_kernel_tid(), name};
    *fsp_thread_name(pthread_self()) = name;
    if (is_exiting)
        give_up_name();
    else if (exit_key < KEYS_WITH_ROOM && !pthread_getspecific(exit_key))
        pthread_setspecific(exit_key, (void *)1);
}

struct fsp_virtual_id *fsp_thread_id_restore(void)
{
    const pid_t name = *fsp_thread_name(pthread_self());
    take_name(name);
    return fsp_virtual_id_add_thread(name, own.id);
}

void fsp_thread_take_unused_name(void)
{
    FSP_HOLD_IDS;
    struct fsp_virtual_id *older = fsp_virtual_id_of_thread(fsp_kernel_tid());
    if (older && own.id == 0) {
        older->namesake = next_unused_name++;
        take_name(older->namesake);
    }
}

/* The kernel hands a priority-inheritance mutex from id to id. Without inheritance it excludes just
 * as well, and a restart resets priorities anyway. */
void fsp_mutex_adopt(pthread_mutex_t *mutex)
{
    if (fsp_wrappers_are_needed())
        mutex->__data.__kind &= ~FSP_MUTEX_INHERITS_PRIORITY;
    else if (mutex->__data.__kind & FSP_MUTEX_INHERITS_PRIORITY)
        inheriting_mutexes++;
}

void fsp_mutex_forget(int kind)
{
    if (kind > 0 && kind & FSP_MUTEX_INHERITS_PRIORITY)
        inheriting_mutexes--;
}

enum fsp_status fsp_thread_ids_check(void)
{
    if (inheriting_mutexes > 0)
        return fsp_fail(FSP_UNSUPPORTED,
                        "cannot save a priority-inheritance mutex that was made before the job had "
                        "a checkpoint folder");
    return FSP_OK;
}
