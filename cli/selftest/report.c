/* Collects findings, and prints them for a person or for a bug report. */
#include "cli/selftest/report.h"

#include <glob.h>
#include <gnu/libc-version.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/text/json.h"
#include "cli/options.h"
#include "config.h"
#include "runtime/bootstrap/bootstrap.h"

#define ADAPTERS "/sys/class/infiniband/"

static const char *const grade_names[] = {
    [FSP_GRADE_OK] = "ok",
    [FSP_GRADE_SKIPPED] = "skipped",
    [FSP_GRADE_NOTE] = "note",
    [FSP_GRADE_FAILED] = "FAILED",
};

void fsp_report_add(struct fsp_report *report, const char *subject, enum fsp_grade grade,
                    const char *format, ...)
{
    struct fsp_finding finding = {subject, grade, NULL};
    va_list values;
    va_start(values, format);
    if (vasprintf(&finding.text, format, values) < 0)
        fsp_fatal("out of memory");
    va_end(values);
    report->findings = fsp_reallocate(report->findings, report->finding_count + 1, sizeof finding);
    report->findings[report->finding_count++] = finding;
}

size_t fsp_report_count_failures(const struct fsp_report *report)
{
    size_t failures = 0;
    for (size_t i = 0; i < report->finding_count; i++)
        failures += report->findings[i].grade == FSP_GRADE_FAILED;
    return failures;
}

void fsp_report_print_table(const struct fsp_report *report)
{
    printf("%s, self-test of %u rank%s\n\n", PACKAGE_STRING, fsp_launch.size,
           fsp_launch.size == 1 ? "" : "s");
    for (size_t i = 0; i < report->finding_count; i++) {
        const struct fsp_finding *finding = &report->findings[i];
        printf("%-12s%-9s%s\n", finding->subject, grade_names[finding->grade], finding->text);
    }
    const size_t failures = fsp_report_count_failures(report);
    if (failures == 0)
        puts("\nPASSED");
    else
        printf("\nFAILED: %zu problem%s\n", failures, failures == 1 ? "" : "s");
}

static void print_text(const char *before, const char *name, const char *text)
{
    printf("%s\"%s\": ", before, name);
    fsp_json_string(stdout, text);
}

static void print_system(void)
{
    struct utsname system = {0};
    uname(&system);
    print_text("{\n  \"versions\": {", "farspan", PACKAGE_VERSION);
    print_text(", ", "kernel", system.release);
    print_text(", ", "machine", system.machine);
    print_text(", ", "glibc", gnu_get_libc_version());
    print_text(", ", "compiler", __VERSION__);
    print_text("},\n  ", "launcher", fsp_launch.is_oshrun ? "oshrun" : "other");
    printf(",\n  \"ranks\": %u", fsp_launch.size);
}

static void print_limits(void)
{
    static const struct {
        const char *name;
        __rlimit_resource_t resource;
    } limits[] = {{"locked_memory", RLIMIT_MEMLOCK},
                  {"open_files", RLIMIT_NOFILE},
                  {"address_space", RLIMIT_AS},
                  {"file_size", RLIMIT_FSIZE}};
    fputs(",\n  \"limits\": {", stdout);
    for (size_t i = 0; i < FSP_COUNT_OF(limits); i++) {
        struct rlimit limit = {0};
        getrlimit(limits[i].resource, &limit);
        printf("%s\"%s\": ", i ? ", " : "", limits[i].name);
        if (limit.rlim_cur == RLIM_INFINITY)
            fputs("null", stdout);
        else
            printf("%ju", (uintmax_t)limit.rlim_cur);
    }
    fputs("}", stdout);
}

static void print_port(const char *folder)
{
    static const struct {
        const char *name;
        const char *file;
    } facts[] = {{"state", "state"},
                 {"link_layer", "link_layer"},
                 {"rate", "rate"},
                 {"firmware", "../../fw_ver"}};
    print_text("{", "port", folder + strlen(ADAPTERS));
    for (size_t i = 0; i < FSP_COUNT_OF(facts); i++) {
        char path[PATH_MAX], text[128];
        snprintf(path, sizeof path, "%s/%s", folder, facts[i].file);
        FILE *file = fopen(path, "re");
        if (file && fgets(text, sizeof text, file))
            print_text(", ", facts[i].name, strndupa(text, strcspn(text, "\n")));
        if (file)
            fclose(file);
    }
    fputs("}", stdout);
}

static void print_ports(void)
{
    glob_t ports = {0};
    glob(ADAPTERS "*/ports/*", 0, NULL, &ports);
    fputs(",\n  \"rdma_ports\": [", stdout);
    for (size_t i = 0; i < ports.gl_pathc; i++) {
        fputs(i ? ",\n    " : "\n    ", stdout);
        print_port(ports.gl_pathv[i]);
    }
    fputs("]", stdout);
    globfree(&ports);
}

static void print_settings(char *const *environment)
{
    const char *separator = "";
    fputs(",\n  \"settings\": {", stdout);
    for (const struct fsp_setting *setting = fsp_setting_table; setting->name; setting++) {
        const char *text = fsp_environment_get(environment, fsp_setting_variable(setting).text);
        if (!text || fsp_setting_is_secret(setting))
            continue;
        print_text(separator, setting->name, text);
        separator = ", ";
    }
    fputs("}", stdout);
}

static void print_link(const struct fsp_link_figures *link)
{
    print_text("{", "transport", link->transport);
    print_text(", ", "from_host", link->from.host);
    print_text(", ", "to_host", link->to.host);
    printf(", \"from_rank\": %u, \"to_rank\": %u, \"latency_ns\": %" PRIu64
           ", \"bytes_per_second\": %" PRIu64 ", \"port_bytes_per_second\": %" PRIu64
           ", \"packets\": %" PRIu64 ", \"lost_packets\": %" PRIu64 "}",
           link->from.rank, link->to.rank, link->latency, link->bandwidth, link->port_rate,
           link->packets, link->lost_packets);
}

void fsp_report_print_json(const struct fsp_report *report)
{
    print_system();
    print_limits();
    print_ports();
    print_settings(environ);
    fputs(",\n  \"findings\": [", stdout);
    for (size_t i = 0; i < report->finding_count; i++) {
        const struct fsp_finding *finding = &report->findings[i];
        print_text(i ? ",\n    {" : "\n    {", "subject", finding->subject);
        print_text(", ", "grade",
                   finding->grade == FSP_GRADE_FAILED ? "failed" : grade_names[finding->grade]);
        print_text(", ", "text", finding->text);
        fputs("}", stdout);
    }
    fputs("],\n  \"links\": [", stdout);
    for (size_t i = 0; i < report->link_count; i++) {
        fputs(i ? ",\n    " : "\n    ", stdout);
        print_link(&report->links[i]);
    }
    printf("],\n  \"passed\": %s\n}\n", fsp_report_count_failures(report) ? "false" : "true");
}
