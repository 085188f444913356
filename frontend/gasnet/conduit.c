/* GASNet's smp conduit forks its ranks. Farspan's are started by the launcher, as on any conduit.
 */
#include "frontend/gasnet/conduit.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/personality.h>

#include "am/self.h"
#include "base/memory.h"
#include "base/paths/install.h"
#include "base/settings.h"
#include "base/text/units.h"
#include "base/usage.h"
#include "frontend/gasnet/client.h"
#include "runtime/bootstrap/launchers.h"
#include "runtime/collectives/collectives.h"
#include "runtime/topology/survey.h"

#define RANKS_VARIABLE "GASNET_PSHM_NODES"
#define RELOADED_VARIABLE "FSP_GASNET_RELOADED"
#define QUERY_PERSONALITY 0xffffffffUL

static int argument_count;
static char **arguments;

bool fsp_gasnet_conduit_is(const char *name)
{
    return farspan_gasnet_conduit && strstr(farspan_gasnet_conduit, name);
}

/* 0 asks for one rank on each core. */
static uint32_t ranks_asked_for(void)
{
    const char *text = getenv(RANKS_VARIABLE);
    uint32_t ranks = 1;
    if (text && text[strspn(text, " \t")] && fsp_parse_count(text, &ranks) != FSP_OK)
        fsp_usage_error(RANKS_VARIABLE ": %s", fsp_reason());
    return ranks;
}

void fsp_gasnet_launch_if_asked(void)
{
    const uint32_t ranks = fsp_launchers_started_a_rank(environ) ? 1 : ranks_asked_for();
    if (ranks == 1)
        return;
    char launcher[PATH_MAX], option[sizeof "-np=2147483647" + 1];
    fsp_install_find(FSP_INSTALL_COMMANDS, "farspan", launcher);
    snprintf(option, sizeof option, "-np=%u", ranks);
    const char **words =
        (const char **)fsp_allocate_zeroed((size_t)argument_count + 7, sizeof *words);
    size_t count = 0;
    words[count++] = launcher;
    words[count++] = "run";
    words[count++] = "--slurm=off";
    if (!getenv("FARSPAN_BIND"))
        words[count++] = "--bind-to=none"; /* as under gasnetrun_smp */
    if (ranks > 0)
        words[count++] = option;
    words[count++] = gasnett_exe_name();
    for (int i = 1; i < argument_count; i++)
        words[count++] = arguments[i];
    unsetenv("FARSPAN_HOST");
    unsetenv("FARSPAN_HOSTFILE");
    execv(launcher, (char *const *)words);
    fsp_fatal(RANKS_VARIABLE ": cannot run %s: %m", launcher);
}

/* Or else in a library, which may have been loaded long after the start. */
static bool client_is_in_program(void)
{
    Dl_info symbol;
    struct link_map *object = NULL;
    return !dladdr1(farspan_gasnet_conduit, &symbol, (void **)&object, RTLD_DL_LINKMAP) ||
           !object->l_prev;
}

/* Valgrind chooses a fixed address, and would not follow an exec. */
static bool is_placed_at_random(void)
{
    return _r_debug.r_map && _r_debug.r_map->l_addr != 0 &&
           !((unsigned)personality(QUERY_PERSONALITY) & ADDR_NO_RANDOMIZE) &&
           !strstr(getenv("LD_PRELOAD") ?: "", "vgpreload");
}

/* The program's children are to be placed at random again. fsp_gasnet_conduit_check notices a
 * failure. */
static void reload_at_fixed_address(void)
{
    const unsigned usual = (unsigned)personality(QUERY_PERSONALITY) & ~(unsigned)ADDR_NO_RANDOMIZE;
    if (!getenv(RELOADED_VARIABLE)) {
        if (!client_is_in_program() || !is_placed_at_random() ||
            personality(usual | ADDR_NO_RANDOMIZE) < 0)
            return;
        setenv(RELOADED_VARIABLE, "1", true);
        execv(gasnett_exe_name(), arguments);
    }
    unsetenv(RELOADED_VARIABLE);
    personality(usual);
}

/* Both steps start the program anew, so they come before its main, and before the runtime's
 * constructor, which is linked after this one. A client that names no conduit is known to be one
 * only when it initializes. */
__attribute__((constructor(101))) static void load(int argc, char **argv)
{
    argument_count = argc;
    arguments = argv;
    if (farspan_gasnet_conduit)
        fsp_gasnet_launch_if_asked();
    if (fsp_gasnet_conduit_is("SMP") && fsp_launchers_started_a_rank(environ))
        reload_at_fixed_address();
}

static bool code_addresses_are_equal(const char *call)
{
    const uint64_t here = (uintptr_t)farspan_gasnet_conduit, own[] = {here, ~here};
    uint64_t least[2];
    const struct fsp_operator minimum = fsp_operator_for(FSP_MINIMUM, FSP_UINT64);
    fsp_reduce(call, &fsp_world, least, own, 2, &minimum);
    return least[0] == ~least[1];
}

void fsp_gasnet_conduit_check(const char *call)
{
    if (!fsp_gasnet_conduit_is("SMP"))
        return;
    if (fsp_survey_hosts()->count > 1)
        fsp_fatal("%s: the program was built for the smp conduit, which is for one host, but the "
                  "job has %u; build it for udp or ibv",
                  call, fsp_survey_hosts()->count);
    if (!code_addresses_are_equal(call) && client_is_in_program() && fsp_rank == 0)
        fsp_log("warning: the ranks' code is at different addresses, unlike on GASNet's smp "
                "conduit; link the program with -no-pie, or build it for udp");
    if (fsp_settings.checkpoint_dir)
        fsp_survey_neighbourhoods(); /* so that no restart parts the ranks */
}

void fsp_gasnet_conduit_check_neighbourhood(const char *call)
{
    if (fsp_gasnet_conduit_is("SMP") && fsp_survey_neighbourhoods()->count > 1)
        fsp_fatal(
            "%s: the program was built for the smp conduit, whose ranks all share memory; run "
            "it on shm without FARSPAN_RELOCATABLE, or build it for udp or ibv",
            call);
}
