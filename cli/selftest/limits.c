/* What the hosts allow a rank, and whether they are alike. */
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <xxhash.h>

#include "base/host/resources.h"
#include "base/text/units.h"
#include "cli/selftest/checks.h"
#include "cli/selftest/trial.h"
#include "config.h"
#include "runtime/bootstrap/bootstrap.h"

enum {
    FILES_BESIDES_PEERS = 64
};

bool fsp_has_active_port(void)
{
    glob_t ports = {0};
    bool is_active = false;
    glob("/sys/class/infiniband/*/ports/*/state", 0, NULL, &ports);
    for (size_t i = 0; i < ports.gl_pathc; i++) {
        char state[32];
        FILE *file = fopen(ports.gl_pathv[i], "re");
        if (!file)
            continue;
        is_active |= fgets(state, sizeof state, file) && strstr(state, "ACTIVE");
        fclose(file);
    }
    globfree(&ports);
    return is_active;
}

static struct rlimit limit_of(__rlimit_resource_t resource)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(resource, &limit);
    return limit;
}

static uint64_t memory_for_a_rank(void)
{
    return fsp_memory_limit() / FSP_MAX(fsp_launch.ranks_on_host, 1U);
}

/* Ranks raise the soft limit by themselves. */
static enum fsp_status check_locked_memory(const char *consequence)
{
    const rlim_t most = limit_of(RLIMIT_MEMLOCK).rlim_max;
    if (most >= memory_for_a_rank())
        return FSP_OK;
    return fsp_fail(FSP_FAILED, "`ulimit -l` is %s, %s; make it unlimited",
                    fsp_format_size(most).text, consequence);
}

static enum fsp_status check_open_files(void)
{
    const rlim_t most = limit_of(RLIMIT_NOFILE).rlim_max;
    const uint32_t needed = fsp_launch.size + FILES_BESIDES_PEERS;
    if (most >= needed)
        return FSP_OK;
    return fsp_fail(FSP_FAILED, "`ulimit -Hn` is %ju, and a rank that talks to all others needs %u",
                    (uintmax_t)most, needed);
}

static enum fsp_status check_heap_room(__rlimit_resource_t resource, char option)
{
    const rlim_t most = limit_of(resource).rlim_cur;
    if (most == RLIM_INFINITY)
        return FSP_OK;
    return fsp_fail(FSP_FAILED, "`ulimit -%c` is %s, which limits the symmetric heap", option,
                    fsp_format_size(most).text);
}

static enum fsp_status check_processors(void)
{
    if (fsp_launch.ranks_on_host <= fsp_cpu_limit())
        return FSP_OK;
    return fsp_fail(FSP_FAILED, "%u ranks share %u CPUs, so the timings are too slow",
                    fsp_launch.ranks_on_host, fsp_cpu_limit());
}

static enum fsp_status check_version(void)
{
    const uint64_t own = XXH3_64bits(PACKAGE_VERSION, strlen(PACKAGE_VERSION));
    if (fsp_vote_by_launcher(FSP_OK, fsp_launch.rank == 0 ? own : 0).sum == own)
        return FSP_OK;
    return fsp_fail(FSP_FAILED, "Farspan is version %s, which is not rank 0's", PACKAGE_VERSION);
}

static bool names_an_adapters_transport(void)
{
    struct fsp_transport_list list;
    fsp_transports_parse(fsp_settings.transport, &list);
    for (uint32_t i = 0; i < list.named; i++)
        if (strcmp(list.ops[i]->name, "rc") == 0 || strcmp(list.ops[i]->name, "ud") == 0)
            return true;
    return false;
}

void fsp_check_limits(struct fsp_report *report)
{
    const size_t findings_before = report->finding_count;
    const bool pins = fsp_has_active_port() || names_an_adapters_transport();
    fsp_trial_check(report, "version", FSP_GRADE_FAILED, check_version());
    fsp_trial_check(report, "limits", FSP_GRADE_FAILED,
                    pins ? check_locked_memory("too little for RDMA") : FSP_OK);
    fsp_trial_check(report, "limits", FSP_GRADE_NOTE,
                    pins ? FSP_OK : check_locked_memory("which would slow an RDMA adapter"));
    fsp_trial_check(report, "limits", FSP_GRADE_FAILED, check_open_files());
    fsp_trial_check(report, "limits", FSP_GRADE_NOTE, check_heap_room(RLIMIT_AS, 'v'));
    fsp_trial_check(report, "limits", FSP_GRADE_NOTE, check_heap_room(RLIMIT_FSIZE, 'f'));
    fsp_trial_check(report, "limits", FSP_GRADE_NOTE, check_processors());
    if (report->finding_count == findings_before)
        fsp_report_add(report, "limits", FSP_GRADE_OK, "none is in the way");
}
