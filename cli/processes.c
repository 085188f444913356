/* Reads /proc/PID/stat. The `children` files would be shorter work, but not all kernels have them.
 */
#include "cli/processes.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

/* Fields of the file as proc(5) numbers them, and the kernel's PF_EXITING. */
enum {
    FIELD_NAME = 2,
    FIELD_PARENT = 4,
    FIELD_FLAGS = 9,
    FLAG_EXITING = 0x4,
};

struct process {
    pid_t pid;
    pid_t parent;
};

/* Returns 0 if the process is gone. */
static long read_field(pid_t pid, int field)
{
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    const int fd = open(text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    const ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    text[length > 0 ? length : 0] = '\0';
    const char *at = strrchr(text, ')'); /* the name may hold anything */
    for (int i = FIELD_NAME; at && i < field; i++)
        at = strchr(at + 1, ' ');
    return at ? strtol(at, NULL, 10) : 0;
}

bool fsp_process_is_exiting(pid_t pid)
{
    return read_field(pid, FIELD_FLAGS) & FLAG_EXITING;
}

static struct process *list_processes(size_t *count)
{
    struct process *all = NULL;
    size_t capacity = 0;
    *count = 0;
    DIR *folder = opendir("/proc");
    if (!folder)
        return NULL;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid <= 0)
            continue;
        if (*count == capacity) {
            capacity = 2 * capacity + 256;
            all = fsp_reallocate(all, capacity, sizeof *all);
        }
        all[(*count)++] = (struct process){pid, (pid_t)read_field(pid, FIELD_PARENT)};
    }
    closedir(folder);
    return all;
}

void fsp_signal_descendants(int number)
{
    size_t count;
    struct process *all = list_processes(&count);

    /* Breadth first: the descendants gather at the front of the list. */
    size_t found = 0;
    size_t visited = 0;
    for (pid_t parent = getpid();; parent = all[visited++].pid) {
        for (size_t i = found; i < count; i++) {
            if (all[i].parent == parent) {
                const struct process child = all[i];
                all[i] = all[found];
                all[found++] = child;
                kill(child.pid, number);
            }
        }
        if (visited == found)
            break;
    }
    free(all);
}
