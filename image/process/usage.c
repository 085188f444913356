/* The offsets, and the wrappers that add them. A forked child starts from zero, as ever. */
#include "image/process/usage.h"

#include <sys/time.h>

#include "base/clock.h"
#include "base/compiler.h"
#include "image/linking/real.h"
#include "image/process/virtual_ids.h"
#include "image/threads/thread_ids.h"

struct usage {
    struct rusage own;
    struct rusage children;
    struct tms times;
    clock_t ticks; /* since some moment of the kernel's choosing */
};

static struct usage saved;
static int64_t saved_at;
static struct usage offsets;

/* But for the peak of memory, which is no sum. */
static void add_usage(struct rusage *sum, const struct rusage *term, int sign)
{
    if (sign > 0) {
        timeradd(&sum->ru_utime, &term->ru_utime, &sum->ru_utime);
        timeradd(&sum->ru_stime, &term->ru_stime, &sum->ru_stime);
    } else {
        timersub(&sum->ru_utime, &term->ru_utime, &sum->ru_utime);
        timersub(&sum->ru_stime, &term->ru_stime, &sum->ru_stime);
    }
    sum->ru_minflt += sign * term->ru_minflt;
    sum->ru_majflt += sign * term->ru_majflt;
    sum->ru_inblock += sign * term->ru_inblock;
    sum->ru_oublock += sign * term->ru_oublock;
    sum->ru_nvcsw += sign * term->ru_nvcsw;
    sum->ru_nivcsw += sign * term->ru_nivcsw;
}

static void add_times(struct tms *sum, const struct tms *term, int sign)
{
    sum->tms_utime += sign * term->tms_utime;
    sum->tms_stime += sign * term->tms_stime;
    sum->tms_cutime += sign * term->tms_cutime;
    sum->tms_cstime += sign * term->tms_cstime;
}

static const struct rusage *offset_for(int who)
{
    if (who != RUSAGE_THREAD)
        return who == RUSAGE_CHILDREN ? &offsets.children : &offsets.own;
    const struct fsp_virtual_id *ids = fsp_virtual_id_of_thread(fsp_thread_own_name());
    return ids ? &ids->usage_offset : NULL;
}

int __wrap_getrusage(__rusage_who_t who, struct rusage *usage)
{
    FSP_HOLD_IDS;
    const int result = REAL(getrusage)(who, usage);
    const struct rusage *offset =
        result == 0 && fsp_is_restarted_process() ? offset_for(who) : NULL;
    if (offset) {
        add_usage(usage, offset, 1);
        usage->ru_maxrss = FSP_MAX(usage->ru_maxrss, offset->ru_maxrss);
    }
    return result;
}

clock_t __wrap_times(struct tms *used)
{
    FSP_HOLD_IDS;
    const clock_t ticks = REAL(times)(used);
    if (ticks == -1)
        return ticks;
    if (used && fsp_is_restarted_process())
        add_times(used, &offsets.times, 1);
    return ticks + offsets.ticks;
}

struct rusage fsp_usage_of(int who)
{
    struct rusage usage = {0};
    __wrap_getrusage(who, &usage);
    return usage;
}

struct rusage fsp_usage_offset(int who, const struct rusage *before)
{
    struct rusage offset = *before;
    struct rusage now = {0};
    REAL(getrusage)(who, &now);
    add_usage(&offset, &now, -1);
    return offset;
}

void fsp_usage_note(void)
{
    saved.own = fsp_usage_of(RUSAGE_SELF);
    saved.children = fsp_usage_of(RUSAGE_CHILDREN);
    saved.ticks = __wrap_times(&saved.times);
    saved_at = fsp_now();
}

void fsp_usage_restore(void)
{
    offsets.own = fsp_usage_offset(RUSAGE_SELF, &saved.own);
    offsets.children = fsp_usage_offset(RUSAGE_CHILDREN, &saved.children);
    struct tms now;
    const int64_t passed = FSP_MAX(fsp_now() - saved_at, 0);
    offsets.ticks = saved.ticks + passed / (FSP_SECOND / sysconf(_SC_CLK_TCK)) - REAL(times)(&now);
    offsets.times = saved.times;
    add_times(&offsets.times, &now, -1);
}
