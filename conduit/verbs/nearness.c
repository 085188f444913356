/* This reads what hwloc_ibv_get_device_cpuset does, but without a topology: even an empty one loads
 * hwloc's plugins, and with them OpenCL, X11 and libxml2, into every rank after every checkpoint.
 */
#include "conduit/verbs/nearness.h"

#include <hwloc/linux.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

/* A package may be several NUMA nodes, of which the adapter names only one. */
static bool shares_package(hwloc_const_bitmap_t cpus, int cpu)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/topology/core_siblings", cpu);
    hwloc_bitmap_t package = hwloc_bitmap_alloc();
    const bool shares = package && hwloc_linux_read_path_as_cpumask(path, package) == 0 &&
                        hwloc_bitmap_intersects(package, cpus);
    hwloc_bitmap_free(package);
    return shares;
}

enum fsp_nearness fsp_nearness_of(const char *adapter_folder, int cpu)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/device/local_cpus", adapter_folder);
    enum fsp_nearness nearness = FSP_FAR;
    hwloc_bitmap_t local = hwloc_bitmap_alloc();
    if (local && cpu >= 0 && hwloc_linux_read_path_as_cpumask(path, local) == 0) {
        if (hwloc_bitmap_isset(local, (unsigned)cpu))
            nearness = FSP_SAME_NODE;
        else if (shares_package(local, cpu))
            nearness = FSP_SAME_PACKAGE;
    }
    hwloc_bitmap_free(local);
    return nearness;
}
