/* GASNet's launchers take their hosts from the environment, and count hosts where others count the
 * ranks on each. */
#include "cli/gasnetrun.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/os/io.h"
#include "base/settings.h"
#include "base/text/units.h"
#include "base/usage.h"
#include "launcher/job/placement.h"

#define SEPARATORS ",/;: \t\r\n"

/* Null if it is unset or empty. */
static const char *variable(const char *name)
{
    const char *text = getenv(name);
    return text && *text ? text : NULL;
}

/* The ranks are not to inherit it. */
static bool take_count(const char *name, const char *option, uint32_t *count)
{
    const char *text = getenv(name);
    if (!text)
        return false;
    if (fsp_parse_count(text, count) != FSP_OK)
        fsp_usage_error("%s: %s", option, fsp_reason());
    unsetenv(name);
    return true;
}

static void export_count(const char *name, uint32_t count)
{
    char text[16];
    snprintf(text, sizeof text, "%u", count);
    setenv(name, text, true);
}

/* A list that names only this host needs no Hydra. */
static void export_servers(const char *servers)
{
    char *list = fsp_allocate_zeroed(strlen(servers) + 1, 1), *end = list;
    bool is_remote = false;
    for (const char *at = servers; *(at += strspn(at, SEPARATORS));) {
        const size_t length = strcspn(at, SEPARATORS);
        if (end > list)
            *end++ = ',';
        const char *name = end;
        end = mempcpy(end, at, length);
        is_remote |= strcmp(name, "localhost") != 0 && strcmp(name, "127.0.0.1") != 0;
        at += length;
    }
    if (is_remote)
        setenv("FARSPAN_HOST", list, true);
    free(list);
}

/* L stands for this host, and S for the listed ones. */
static const char *way_to_spawn(bool is_smp)
{
    if (is_smp)
        return fsp_text_is(variable("GASNET_SMP_SPAWNER") ?: "fork", "fork") ? "L" : "S";
    return variable("GASNET_SPAWNFN") ?: "S";
}

static void choose_hosts(const char *way)
{
    const char *file = variable("GASNET_SSH_NODEFILE") ?: variable("GASNET_NODEFILE");
    const char *servers = variable("GASNET_SSH_SERVERS") ?: variable("SSH_SERVERS");
    if (fsp_settings.host || fsp_settings.hostfile)
        return;
    if (fsp_text_is(way, "l"))
        setenv("FARSPAN_SLURM", "off", true);
    else if (!fsp_text_is(way, "s") && !getenv("SLURM_JOB_ID"))
        fsp_usage_error("GASNET_SPAWNFN or -spawn is '%s', but only L and S are supported; another "
                        "launcher can start the program itself",
                        way);
    else if (file)
        setenv("FARSPAN_HOSTFILE", file, true);
    else if (servers)
        export_servers(servers);
    else if (variable("PBS_NODEFILE"))
        setenv("FARSPAN_HOSTFILE", variable("PBS_NODEFILE"), true);
    if (fsp_settings_load(environ) != FSP_OK)
        fsp_usage_error("%s", fsp_reason());
}

/* If not, ranks are left unbound, as clients with threads of their own expect of GASNet. */
static bool asks_about_binding(void)
{
    return fsp_settings.bind != FSP_SWITCH_AUTO || getenv(FSP_BIND_TO_VARIABLE) ||
           getenv(FSP_MAP_BY_VARIABLE) || getenv(FSP_CPUS_PER_RANK_VARIABLE);
}

static void choose_placement(uint32_t ranks, bool is_smp)
{
    uint32_t hosts = 1, cores = 0;
    if (take_count(FSP_HOST_COUNT_VARIABLE, "-N", &hosts) || (is_smp && ranks > 0)) {
        if (is_smp && hosts > 1)
            fsp_usage_error("-N: the smp conduit is for one host; build for udp or ibv");
        if (hosts == 0)
            fsp_usage_error("-N: a job needs at least one host");
        export_count(FSP_RANKS_PER_HOST_VARIABLE, ranks ? (ranks - 1) / hosts + 1 : 1);
    }
    const bool has_cores = take_count(FSP_CORES_VARIABLE, "-c", &cores);
    if (cores > 0)
        export_count(FSP_CPUS_PER_RANK_VARIABLE, cores);
    else if (has_cores || !asks_about_binding())
        setenv(FSP_BIND_TO_VARIABLE, "none", true);
}

static void describe(uint32_t ranks, char *const *words)
{
    fputs("farspan run", stdout);
    if (ranks)
        printf(" -np %u", ranks);
    if (getenv(FSP_RANKS_PER_HOST_VARIABLE))
        printf(" --npernode %s", getenv(FSP_RANKS_PER_HOST_VARIABLE));
    if (fsp_settings.host)
        printf(" --host %s", fsp_settings.host);
    if (fsp_settings.hostfile)
        printf(" --hostfile %s", fsp_settings.hostfile);
    for (char *const *word = words; *word; word++)
        printf(" %s", *word);
    putchar('\n');
    fflush(stdout);
}

bool fsp_gasnetrun_translate(const char *command, uint32_t ranks, char *const *words)
{
    const bool is_smp = fsp_starts_with(command, "gasnetrun_smp");
    uint32_t is_dry = false, is_verbose = false;
    take_count(FSP_DRY_RUN_VARIABLE, "-t", &is_dry);
    take_count(FSP_VERBOSE_VARIABLE, "-v", &is_verbose);
    choose_hosts(way_to_spawn(is_smp));
    choose_placement(ranks, is_smp);
    if (is_dry || is_verbose)
        describe(ranks, words);
    return !is_dry;
}
