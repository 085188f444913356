/* Finds the process's cgroup for a controller, and reads its files and those of its ancestors. */
#include "base/host/resources.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/os/io.h"

struct cgroup {
    const char *controller;
    bool is_version_1;
    char name[PATH_MAX];   /* within its hierarchy */
    char folder[PATH_MAX]; /* empty if the hierarchy is not mounted */
    size_t mount_length;   /* of the part of `folder` above which nothing can be seen */
    char text[4096];       /* of the latest file */
};

static bool is_listed(const char *word, char *list)
{
    for (const char *item; (item = strsep(&list, ","));)
        if (strcmp(item, word) == 0)
            return true;
    return false;
}

/* "id:controllers:name". Version 2 lists no controllers, and has those that version 1 has not. */
static enum fsp_status take_membership(void *context, char *line)
{
    struct cgroup *cgroup = context;
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    if (!line)
        return FSP_OK;
    const bool is_version_2 = !*controllers;
    cgroup->is_version_1 = is_listed(cgroup->controller, controllers);
    if (cgroup->is_version_1 || is_version_2)
        snprintf(cgroup->name, sizeof cgroup->name, "%s", line);
    return cgroup->is_version_1 ? FSP_AGAIN : FSP_OK;
}

/* The kernel writes a blank in a mount's path as \040. */
static char *unescape(char *path)
{
    char *to = path;
    for (const char *from = path; *from; to++) {
        const bool is_escape = *from == '\\' && strspn(from + 1, "01234567") >= 3;
        *to = is_escape ? (char)((from[1] & 7) << 6 | (from[2] & 7) << 3 | (from[3] & 7)) : *from;
        from += is_escape ? 4 : 1;
    }
    *to = '\0';
    return path;
}

/* "id parent device root mount-point options... - type source options". In a container the root is
 * often the container's own cgroup. A later mount may cover an earlier one. */
static enum fsp_status take_mount(void *context, char *line)
{
    struct cgroup *cgroup = context;
    const char *type = strstr(line, cgroup->is_version_1 ? " - cgroup " : " - cgroup2 ");
    if (!type || (cgroup->is_version_1 && !is_listed(cgroup->controller, strrchr(line, ' ') + 1)))
        return FSP_OK;
    char *fields[5];
    for (size_t i = 0; i < FSP_COUNT_OF(fields); i++)
        if (!(fields[i] = strsep(&line, " ")))
            return FSP_OK;
    const char *root = unescape(fields[3]);
    const char *below = fsp_path_within(cgroup->name, root[1] ? root : "");
    if (below && !fsp_path_within(below, "..")) {
        cgroup->mount_length = strlen(unescape(fields[4]));
        snprintf(cgroup->folder, sizeof cgroup->folder, "%s%s%s", fields[4], *below ? "/" : "",
                 below);
    }
    return FSP_OK;
}

static bool find_cgroup(struct cgroup *cgroup, const char *controller)
{
    *cgroup = (struct cgroup){.controller = controller};
    fsp_each_line(FSP_PROC "cgroup", take_membership, cgroup);
    if (cgroup->name[0])
        fsp_each_line(FSP_PROC "mountinfo", take_mount, cgroup);
    return cgroup->folder[0];
}

static bool go_to_parent(struct cgroup *cgroup)
{
    char *slash = strrchr(cgroup->folder + cgroup->mount_length, '/');
    if (slash)
        *slash = '\0';
    return slash;
}

/* Each version has its own name for a file. The text is empty if there is none. */
static const char *text_of(struct cgroup *cgroup, const char *in_version_1,
                           const char *in_version_2)
{
    char path[PATH_MAX + NAME_MAX];
    snprintf(path, sizeof path, "%s/%s", cgroup->folder,
             cgroup->is_version_1 ? in_version_1 : in_version_2);
    const int fd = fsp_open_unnoted(path, O_RDONLY);
    cgroup->text[fd < 0 ? 0 : fsp_read_at(fd, cgroup->text, sizeof cgroup->text - 1, 0)] = '\0';
    if (fd >= 0)
        close(fd);
    return cgroup->text;
}

/* No limit reads as "max" or "-1". */
static uint64_t limit_in(const char *text)
{
    return *text >= '0' && *text <= '9' ? strtoull(text, NULL, 10) : UINT64_MAX;
}

static uint64_t memory_limit_of(struct cgroup *cgroup)
{
    return limit_in(text_of(cgroup, "memory.limit_in_bytes", "memory.max"));
}

uint64_t fsp_memory_limit(void)
{
    struct sysinfo host = {0};
    uint64_t least = sysinfo(&host) == 0 ? (uint64_t)host.totalram * host.mem_unit : UINT64_MAX;
    struct cgroup cgroup;
    for (bool more = find_cgroup(&cgroup, "memory"); more; more = go_to_parent(&cgroup)) {
        const uint64_t limit = memory_limit_of(&cgroup);
        least = FSP_MIN(least, limit);
    }
    return least;
}

static uint64_t memory_held_by(struct cgroup *cgroup)
{
    const uint64_t used =
        strtoull(text_of(cgroup, "memory.usage_in_bytes", "memory.current"), NULL, 10);
    const char *counts = text_of(cgroup, "memory.stat", "memory.stat");
    const bool old = cgroup->is_version_1;
    const uint64_t cached =
        fsp_number_field(counts, old ? "total_active_file " : "active_file ", 10) +
        fsp_number_field(counts, old ? "total_inactive_file " : "inactive_file ", 10);
    const uint64_t dirty = fsp_number_field(counts, old ? "total_dirty " : "file_dirty ", 10);
    return used + dirty - FSP_MIN(cached, used + dirty);
}

uint64_t fsp_memory_available(void)
{
    char counts[256];
    fsp_read_text(counts, sizeof counts, "/proc/meminfo");
    uint64_t least = fsp_number_field(counts, "MemAvailable:", 10) * FSP_KIB;
    struct cgroup cgroup;
    for (bool more = find_cgroup(&cgroup, "memory"); more; more = go_to_parent(&cgroup)) {
        const uint64_t limit = memory_limit_of(&cgroup);
        const uint64_t held = limit == UINT64_MAX ? 0 : memory_held_by(&cgroup);
        least = FSP_MIN(least, limit - FSP_MIN(held, limit));
    }
    return least;
}

bool fsp_file_takes_memory(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) == 0 &&
           (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC);
}

/* Of a list such as "0-3,8". An empty one sets no limit. */
static uint64_t count_cpus(const char *list)
{
    uint64_t count = 0;
    for (char *end; *list >= '0' && *list <= '9'; list = end + (*end == ',')) {
        const uint64_t first = strtoull(list, &end, 10);
        count += *end == '-' ? strtoull(end + 1, &end, 10) - first + 1 : 1;
    }
    return count ?: UINT64_MAX;
}

/* Version 2 has the quota and its period in one file. */
static uint64_t cpu_quota_of(struct cgroup *cgroup)
{
    const uint64_t quota = limit_in(text_of(cgroup, "cpu.cfs_quota_us", "cpu.max"));
    if (quota == UINT64_MAX)
        return quota;
    const char *text = text_of(cgroup, "cpu.cfs_period_us", "cpu.max");
    const uint64_t period = strtoull(strchr(text, ' ') ?: text, NULL, 10);
    return period ? (quota + period - 1) / period : UINT64_MAX;
}

uint32_t fsp_cpu_limit(void)
{
    uint64_t least = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
    struct cgroup cgroup;
    for (bool more = find_cgroup(&cgroup, "cpuset"); more; more = go_to_parent(&cgroup)) {
        const uint64_t count =
            count_cpus(text_of(&cgroup, "cpuset.effective_cpus", "cpuset.cpus.effective"));
        least = FSP_MIN(least, count);
    }
    for (bool more = find_cgroup(&cgroup, "cpu"); more; more = go_to_parent(&cgroup)) {
        const uint64_t quota = cpu_quota_of(&cgroup);
        least = FSP_MIN(least, quota);
    }
    return (uint32_t)least;
}
