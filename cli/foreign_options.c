/* The table of other launchers' options. docs/launch-lines.md lists them for users. */
#include "cli/foreign_options.h"

#include <string.h>

#include "cli/gasnetrun.h"
#include "cli/upc_job.h"
#include "launcher/io/files.h"
#include "launcher/job/placement.h"

#define SAME(list, typed, ours, text)                                         \
    {                                                                         \
        .names = (list), .values = (typed), .meaning = (ours), .help = (text) \
    }
#define SETS(list, typed, variable, value, text) SAME(list, typed, "-x " variable "=" value, text)
#define OTHER(what, list, typed, ours)                                                    \
    {                                                                                     \
        .names = (list), .values = (typed), .kind = FSP_FOREIGN_##what, .meaning = (ours) \
    }
#define ONLY(name, what, list, typed, ours, text)                                          \
    {                                                                                      \
        .names = (list), .values = (typed), .kind = FSP_FOREIGN_##what, .meaning = (ours), \
        .help = (text), .command = (name)                                                  \
    }

#define GASNETRUN(...) ONLY("gasnetrun", __VA_ARGS__)
#define UPCRUN(...) ONLY("upcrun", __VA_ARGS__)

const struct fsp_foreign_option fsp_foreign_options[] = {
    /* GASNet's, some of which mean other things to the launchers below */
    GASNETRUN(SAME, "-N", "N", "-x " FSP_HOST_COUNT_VARIABLE "=@", "Number of hosts"),
    GASNETRUN(SAME, "-c", "N", "-x " FSP_CORES_VARIABLE "=@",
              "Cores for each rank, or 0 to bind none"),
    GASNETRUN(NEEDLESS, "-E", "LIST", NULL, NULL),
    GASNETRUN(SAME, "-spawner", "NAME", "-x GASNET_SMP_SPAWNER=@", NULL),
    GASNETRUN(NEEDLESS,
              "-k -encode -encode-args -encode-env -noencode -noencode-args -noencode-env", "",
              NULL, NULL),
    GASNETRUN(SAME, "-v", "", "-x " FSP_VERBOSE_VARIABLE "=1", "Say what is run"),
    GASNETRUN(SAME, "-t", "", "-x " FSP_DRY_RUN_VARIABLE "=1", "Only say what would be run"),
    ONLY("amudprun", SAME, "-spawn", "L|S", "-x GASNET_SPAWNFN=@",
         "Run on this host, or on those in GASNET_SSH_SERVERS"),
    ONLY("amudprun", SAME, "-v", "", "-x " FSP_VERBOSE_VARIABLE "=1", "Say what is run"),

    /* Berkeley's upcrun. docs/moving-to-upcc.md lists these. */
    UPCRUN(SAME, "-N", "N", "-x " FSP_UPC_HOSTS_VARIABLE "=@", "Share the threads among N hosts"),
    UPCRUN(SAME, "-c -cpus-per-node", "N", "-x " FSP_UPC_THREADS_PER_HOST_VARIABLE "=@",
           "Threads on each host"),
    UPCRUN(SAME, "-shared-heap", "SIZE", "-x UPC_SHARED_HEAP_SIZE=@",
           "The least heap for each thread; a bare number counts megabytes"),
    UPCRUN(SAME, "-backtrace", "", "-x GASNET_BACKTRACE=1", "Print the stack of a crash"),
    UPCRUN(SAME, "-backtrace-type", "LIST", "-x GASNET_BACKTRACE=1", NULL),
    UPCRUN(SAME, "-nobacktrace", "", "-x GASNET_BACKTRACE=0", NULL),
    UPCRUN(SAME, "-polite-sync", "", "--oversubscribed on", NULL),
    UPCRUN(SAME, "-bind-threads", "", "--bind on", NULL),
    UPCRUN(SAME, "-nobind-threads", "", "--bind off", NULL),
    UPCRUN(SAME, "-nopolite-sync", "", "--oversubscribed auto", NULL),
    UPCRUN(SAME, "-localhost", "", "--host localhost", NULL),
    UPCRUN(NEEDLESS, "-p -pthreads -shared-heap-max -heap-offset", "N", NULL, NULL),
    UPCRUN(NEEDLESS,
           "-noquiet -noverbose -notrace -noabort -nofreeze-on-error -encode -encode-args "
           "-encode-env -norc",
           "", NULL, NULL),
    UPCRUN(IGNORED, "-abort -freeze-on-error", "", NULL, NULL),
    UPCRUN(IGNORED, "-conf -pshm-width", "VALUE", NULL, NULL),
    UPCRUN(REFUSED, "-t -show -i -info", "", "upcrun can only run the program", NULL),
    UPCRUN(REFUSED, "-trace -traceall -tracefile", "", "use --profile", NULL),
    UPCRUN(REFUSED, "-freeze -freeze-early -freeze-earlier", "",
           "run the program under gdb, as docs/profiling.md shows", NULL),

    /* Open MPI's and Hydra's: ranks and hosts */
    SAME("-c", "N", "-n @", NULL),
    SAME("-H --hosts --hostlist", "LIST", "--host @", NULL),
    SAME("-f --machinefile --default-hostfile", "FILE", "--hostfile @", NULL),
    SETS("--npernode -N -ppn --perhost", "N", FSP_RANKS_PER_HOST_VARIABLE, "@",
         "Ranks on each host"),
    SETS("--pernode", "", FSP_RANKS_PER_HOST_VARIABLE, "1", NULL),

    /* Placement */
    SETS("--map-by", "OBJECT", FSP_MAP_BY_VARIABLE, "@",
         "Deal ranks out by node, socket, numa, core and so on, or as ppr:N:OBJECT; add :PE=N for "
         "N cores"),
    SETS("--npersocket", "N", FSP_MAP_BY_VARIABLE, "ppr:@:socket", NULL),
    SETS("--bynode", "", FSP_MAP_BY_VARIABLE, "node", NULL),
    SETS("--byslot", "", FSP_MAP_BY_VARIABLE, "slot", NULL),
    SETS("--bysocket", "", FSP_MAP_BY_VARIABLE, "socket", NULL),
    SETS("--bycore", "", FSP_MAP_BY_VARIABLE, "core", NULL),
    SETS("--bind-to --binding", "OBJECT", FSP_BIND_TO_VARIABLE, "@",
         "Bind each rank to a hwthread, core, numa, socket and so on, or to none"),
    SETS("--bind-to-core", "", FSP_BIND_TO_VARIABLE, "core", NULL),
    SETS("--bind-to-socket", "", FSP_BIND_TO_VARIABLE, "socket", NULL),
    SETS("--bind-to-none", "", FSP_BIND_TO_VARIABLE, "none", NULL),
    SETS("--cpus-per-rank --cpus-per-proc", "N", FSP_CPUS_PER_RANK_VARIABLE, "@", NULL),
    SETS("--use-hwthread-cpus", "", FSP_USE_THREADS_VARIABLE, "1", NULL),
    SETS("--report-bindings --display-map", "", FSP_REPORT_BINDINGS_VARIABLE, "1",
         "Say where each rank is bound"),
    OTHER(REFUSED, "--cpu-set --cpu-list", "LIST", "run oshrun under `taskset -c`"),
    OTHER(REFUSED, "--rankfile -rf", "FILE", "use --host, --map-by and --bind-to"),

    /* Folder, variables and streams */
    SETS("-wdir -wd", "FOLDER", FSP_WORK_FOLDER_VARIABLE, "@", "Start the ranks in this folder"),
    SAME("-genv -env", "NAME VALUE", "-x @", NULL),
    SAME("--tag-output --prepend-rank -l", "", "--label on", NULL),
    SETS("--output-filename", "FOLDER", FSP_OUTPUT_FOLDER_VARIABLE, "@",
         "Copy each rank's output to FOLDER/1/rank.N/stdout and stderr"),
    SETS("--outfile-pattern --outfile", "FILE", FSP_STDOUT_PATTERN_VARIABLE, "@", NULL),
    SETS("--errfile-pattern --errfile", "FILE", FSP_STDERR_PATTERN_VARIABLE, "@", NULL),
    OTHER(REFUSED, "--stdin", "RANK", "standard input always goes to rank 0"),
    OTHER(REFUSED, "--app --configfile", "FILE", "all ranks run one program"),

    /* How Hydra reaches the hosts */
    SETS("--launcher --bootstrap", "NAME", "HYDRA_LAUNCHER", "@", NULL),
    SETS("--launcher-exec --bootstrap-exec", "PATH", "HYDRA_LAUNCHER_EXEC", "@", NULL),
    SETS("--iface", "NAME", "HYDRA_IFACE", "@", NULL),

    /* For another library or launcher */
    OTHER(FOR_MPI, "--mca --gmca --omca", "NAME VALUE", "-x OMPI_MCA_@"),
    OTHER(FOR_MPI, "--pmixmca --gpmixmca", "NAME VALUE", "-x PMIX_MCA_@"),
    OTHER(FOR_MPI, "--tune", "FILE", "-x OMPI_MCA_mca_base_envar_file_prefix=@"),
    OTHER(FOR_MPI, "-am", "FILE", "-x OMPI_MCA_mca_base_param_file_prefix=@"),
    OTHER(NEEDLESS, "--oversubscribe --allow-run-as-root -genvall -envall -q --quiet", "", NULL),
    OTHER(NEEDLESS, "-genvlist -envlist", "LIST", NULL),
    OTHER(IGNORED, "--prtemca", "NAME VALUE", NULL),
    OTHER(IGNORED, "--rank-by --prefix --tmpdir --membind --rmk --demux --topolib", "VALUE", NULL),
    OTHER(
        IGNORED,
        "--nooversubscribe --noprefix --display-allocation --timestamp-output -v --verbose "
        "--merge-stderr-to-stdout -genvnone -envnone --print-all-exitcodes --enable-x --disable-x",
        "", NULL),
    {0},
};

/* A package or a conduit may add a suffix, as in upcrun.farspan and gasnetrun_smp. */
bool fsp_foreign_option_is_for(const struct fsp_foreign_option *option, const char *command)
{
    const size_t length = strcspn(command, "._");
    return !option->command ||
           (strlen(option->command) == length && strncmp(option->command, command, length) == 0);
}
