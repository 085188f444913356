/* How near an adapter is to a CPU. */
#pragma once

enum fsp_nearness {
    FSP_FAR, /* or unknown */
    FSP_SAME_PACKAGE,
    FSP_SAME_NODE,
};

/* `adapter_folder` is the adapter's in sysfs. */
enum fsp_nearness fsp_nearness_of(const char *adapter_folder, int cpu);
