/* Neither library has a way to end. librdmacm never closes its contexts or its socket to ibacm, and
 * libibverbs never unloads its providers, which hold it in memory with its list of devices. After
 * a restart the contexts are dead, and the list would mistake another host's adapter for the old
 * one.
 */
#include "conduit/verbs/libraries.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/compiler.h"
#include "base/os/io.h"
#include "conduit/common/mark.h"
#include "config.h"

static struct ibv_context **contexts;
static int context_count;
static bool has_resolved_a_route;
static int ibacm_socket = -1;

static bool has_adapters(void)
{
    int count = 0;
    struct ibv_device **devices = ibv_get_device_list(&count);
    if (devices)
        ibv_free_device_list(devices);
    return count > 0;
}

/* Before rdma-core 35, that cannot be asked. */
bool fsp_verbs_pages_survive_fork(void)
{
#if HAVE_DECL_IBV_IS_FORK_INITIALIZED
    return ibv_is_fork_initialized() == IBV_FORK_UNNEEDED;
#else
    return false;
#endif
}

/* Zero unless ibacm is set to listen on TCP. */
static uint16_t ibacm_port(void)
{
    return (uint16_t)fsp_read_number("/run/ibacm.port", 0);
}

/* The name is ibacm.sock if systemd made the socket, and ibacm-unix.sock if ibacm did. */
static bool leads_to_ibacm(int fd, uint16_t port)
{
    union {
        struct sockaddr any;
        struct sockaddr_un local;
        struct sockaddr_in inet;
    } peer = {.local = {0}};
    if (getpeername(fd, &peer.any, &(socklen_t){sizeof peer - 1}) != 0)
        return false;
    if (peer.any.sa_family == AF_UNIX)
        return strstr(peer.local.sun_path, "/ibacm.sock") ||
               strstr(peer.local.sun_path, "/ibacm-unix.sock");
    return peer.any.sa_family == AF_INET && ntohs(peer.inet.sin_port) == port &&
           ntohl(peer.inet.sin_addr.s_addr) == INADDR_LOOPBACK;
}

static void find_ibacm_socket(void)
{
    const uint16_t port = ibacm_port();
    DIR *descriptors = opendir("/proc/self/fd");
    if (!descriptors)
        return;
    for (const struct dirent *entry; ibacm_socket < 0 && (entry = readdir(descriptors));) {
        const int fd = (int)strtol(entry->d_name, NULL, 10);
        if (leads_to_ibacm(fd, port))
            ibacm_socket = fd;
    }
    closedir(descriptors);
    if (ibacm_socket >= 0)
        fsp_mark_as_conduits(ibacm_socket);
}

/* librdmacm tries to connect only once. */
int fsp_verbs_resolve_route(struct rdma_cm_id *id, int timeout_ms)
{
    const int result = rdma_resolve_route(id, timeout_ms);
    const int error = errno;
    if (!has_resolved_a_route)
        find_ibacm_socket();
    has_resolved_a_route = true;
    errno = error;
    return result;
}

static int count_open_devices(void)
{
    static const char prefix[] = "/dev/infiniband/";
    DIR *descriptors = opendir("/proc/self/fd");
    if (!descriptors)
        return -1;
    int count = 0;
    char start[sizeof prefix - 1];
    for (const struct dirent *entry; (entry = readdir(descriptors));)
        count +=
            readlinkat(dirfd(descriptors), entry->d_name, start, sizeof start) == sizeof start &&
            memcmp(start, prefix, sizeof start) == 0;
    closedir(descriptors);
    return count;
}

static const Elf64_Dyn *dynamic_section(const struct dl_phdr_info *object)
{
    for (const Elf64_Phdr *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++)
        if (part->p_type == PT_DYNAMIC)
            return (const Elf64_Dyn *)(object->dlpi_addr + part->p_vaddr);
    return NULL;
}

static bool needs_verbs(const Elf64_Dyn *dynamic, uintptr_t load_address)
{
    uintptr_t strings = 0;
    for (const Elf64_Dyn *entry = dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_STRTAB)
            strings = entry->d_un.d_ptr;
    if (strings < load_address) /* the loader relocates it only if the section is writable */
        strings += load_address;
    for (const Elf64_Dyn *entry = dynamic; entry->d_tag != DT_NULL; entry++) {
        const char *name = (const char *)(strings + entry->d_un.d_val);
        if (entry->d_tag == DT_NEEDED &&
            (strstr(name, "libibverbs.") || strstr(name, "librdmacm.")))
            return true;
    }
    return false;
}

struct survey {
    const char *providers[64];
    size_t provider_count;
    bool has_other_users;
};

static int survey_object(struct dl_phdr_info *object, size_t size, void *argument)
{
    struct survey *survey = argument;
    const Elf64_Dyn *dynamic = dynamic_section(object);
    (void)size;
    if (!dynamic || dynamic == _DYNAMIC || strstr(object->dlpi_name, "/librdmacm.") ||
        !needs_verbs(dynamic, object->dlpi_addr))
        return 0;
    if (strstr(object->dlpi_name, "-rdmav") &&
        survey->provider_count < FSP_COUNT_OF(survey->providers))
        survey->providers[survey->provider_count++] = object->dlpi_name;
    else
        survey->has_other_users = true;
    return 0;
}

/* A checkpoint leaves marked descriptors out, which is right only if nobody else uses them. */
static void mark_contexts(void)
{
    struct survey survey = {0};
    dl_iterate_phdr(survey_object, &survey);
    for (int i = 0; contexts && !survey.has_other_users && i < context_count; i++) {
        fsp_mark_as_conduits(contexts[i]->cmd_fd);
        fsp_mark_as_conduits(contexts[i]->async_fd);
    }
}

/* Before Linux 5.12, a write after `fork` could move a provider's own queues away from the adapter,
 * unless libibverbs has been told to keep them out of the child. It takes a kernel without RDMA for
 * such an old one, and never frees what it allocates for this. */
struct ibv_context *const *fsp_verbs_contexts(void)
{
    if (!contexts) {
        if (!fsp_verbs_pages_survive_fork() && has_adapters())
            ibv_fork_init();
        contexts = rdma_get_devices(&context_count);
        mark_contexts();
    }
    return contexts;
}

static void unload(const char *path)
{
    void *handle = dlopen(path, RTLD_NOW | RTLD_NOLOAD);
    if (handle) {
        dlclose(handle);
        dlclose(handle); /* for libibverbs, which threw its own away */
    }
}

void fsp_verbs_let_go(void)
{
    struct survey survey = {0};
    dl_iterate_phdr(survey_object, &survey);
    const bool are_dead = context_count > 0 && fsp_is_dead_descriptor(contexts[0]->cmd_fd);
    if (!survey.has_other_users && count_open_devices() == (are_dead ? 0 : context_count)) {
        for (int i = 0; i < context_count; i++)
            ibv_close_device(contexts[i]);
        for (size_t i = 0; i < survey.provider_count; i++)
            unload(survey.providers[i]);
        if (ibacm_socket >= 0 && (are_dead || fsp_is_marked_as_conduits(ibacm_socket)))
            close(ibacm_socket);
    }
    if (contexts)
        rdma_free_devices(contexts);
    contexts = NULL;
    context_count = 0;
    has_resolved_a_route = false;
    ibacm_socket = -1;
}
