/* Only the kernel knows which adapter serves an IP address, and it tells whoever binds to it. */
#include "conduit/verbs/rc/listener.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/os/io.h"
#include "conduit/common/mark.h"
#include "conduit/verbs/libraries.h"

enum {
    USUAL_BACKLOG = 1024
};

struct owners {
    const struct fsp_ip_list *ips;
    int partition; /* that was asked for */
    struct {
        const struct ibv_context *context;
        uint8_t port_number;
        int partition;
    } of[FSP_MOST_IPS];
};

static enum fsp_status open_channel(struct rdma_event_channel **channel)
{
    *channel = rdma_create_event_channel();
    return *channel ? FSP_OK
                    : fsp_fail(FSP_UNSUPPORTED,
                               "cannot open /dev/infiniband/rdma_cm (%m); is rdma_ucm loaded?");
}

static enum fsp_status find_owners(struct owners *owners)
{
    struct rdma_event_channel *channel;
    FSP_TRY(open_channel(&channel));
    for (size_t i = 0; i < owners->ips->count; i++) {
        union fsp_socket_address address = fsp_ip_with_port(&owners->ips->ips[i], 0);
        struct rdma_cm_id *id;
        if (rdma_create_id(channel, &id, NULL, RDMA_PS_TCP) != 0)
            continue;
        if (rdma_bind_addr(id, &address.any) == 0) {
            owners->of[i].context = id->verbs;
            owners->of[i].port_number = id->port_num;
            owners->of[i].partition = ntohs(id->route.addr.addr.ibaddr.pkey) & FSP_PKEY_PARTITION;
        }
        rdma_destroy_id(id);
    }
    rdma_destroy_event_channel(channel);
    return FSP_OK;
}

/* A connection's partition is that of its IPoIB interface, so it is chosen with the address. */
static const struct fsp_ip *address_of(const struct owners *owners,
                                       const struct fsp_adapter *adapter)
{
    const struct fsp_ip *limited = NULL;
    for (size_t i = 0; i < owners->ips->count; i++) {
        if (owners->of[i].context != adapter->context ||
            owners->of[i].port_number != adapter->port_number)
            continue;
        if (!fsp_adapter_is_infiniband(adapter))
            return &owners->ips->ips[i];
        if (owners->partition != FSP_FABRIC_DEFAULT && owners->partition != owners->of[i].partition)
            continue;
        uint16_t key;
        fsp_adapter_find_key(adapter, owners->of[i].partition, &key);
        if (key & FSP_PKEY_FULL_MEMBER)
            return &owners->ips->ips[i];
        if (!limited)
            limited = &owners->ips->ips[i];
    }
    return limited;
}

static const char *object(const struct fsp_adapter *adapter, void *owners)
{
    const struct ibv_device_attr *limits = &adapter->limits;
    if (!address_of(owners, adapter))
        return fsp_adapter_is_infiniband(adapter)
                   ? "has no IP address, or none that FARSPAN_INTERFACE and FARSPAN_PKEY allow (rc "
                     "needs IPoIB, and ud does not)"
                   : "has no IP address, or none that FARSPAN_INTERFACE allows";
    if (limits->max_qp_wr < FSP_RC_OWN_RECEIVES || limits->max_sge < 2 ||
        limits->max_cqe < 4 * FSP_RC_SLAB_RECEIVES)
        return "has queues that are too small";
    return limits->max_qp_rd_atom > 0 ? NULL : "has no RDMA Read";
}

enum fsp_status fsp_rc_choose_port(struct fsp_adapter *adapter, struct fsp_ip_list *here,
                                   struct fsp_fabric *fabric)
{
    FSP_TRY(fsp_fabric_read(&fsp_settings, fabric));
    struct owners owners = {.ips = here, .partition = fabric->partition};
    FSP_TRY(fsp_ip_list_find(&fsp_settings, here));
    if (fsp_verbs_contexts())
        FSP_TRY(find_owners(&owners));
    FSP_TRY(fsp_adapter_choose(fsp_settings.device, object, &owners, adapter));
    here->ips[0] = *address_of(&owners, adapter);
    here->ips[0].iwarp = fsp_adapter_is_iwarp(adapter);
    here->ips[0].infiniband = fsp_adapter_is_infiniband(adapter);
    here->count = 1;
    if (!here->ips[0].iwarp && !here->ips[0].infiniband)
        fsp_adapter_choose_class(adapter, fabric);
    return FSP_OK;
}

static enum fsp_status listen_on(void *context, uint16_t port)
{
    struct fsp_rc *rc = context;
    union fsp_socket_address address = fsp_ip_with_port(rc->here.ips, port);
    if (rdma_create_id(rc->events, &rc->listener, NULL, RDMA_PS_TCP) != 0)
        return fsp_device_fail(&rc->device, "listen");
    fsp_rc_set_class(rc, rc->listener);
    if (rdma_bind_addr(rc->listener, &address.any) == 0 &&
        rdma_listen(rc->listener, (int)FSP_MAX(rc->host->size, SOMAXCONN)) == 0) {
        rc->here.port = ntohs(rdma_get_src_port(rc->listener));
        return FSP_OK;
    }
    const enum fsp_status status =
        errno == EADDRINUSE ? FSP_AGAIN : fsp_device_fail(&rc->device, "listen");
    rdma_destroy_id(rc->listener);
    rc->listener = NULL;
    return status;
}

/* librdmacm's choice of "any port" does not know which ones TCP has, where iWARP must listen. */
static enum fsp_status listen_persistently(void *context, uint16_t port)
{
    enum fsp_status status = listen_on(context, port);
    for (int tries = 1; status == FSP_AGAIN && port == 0 && tries < 100; tries++)
        status = listen_on(context, port);
    return status;
}

/* Only the host's own network namespace shows the limit. */
static long longest_backlog(void)
{
    return (long)fsp_read_number("/proc/sys/net/rdma_ucm/max_backlog", USUAL_BACKLOG);
}

/* Soft-iWARP forgets to accept callers beyond the backlog. When one of them gives up, the driver
 * takes that for the end of the listener and frees it, and the kernel faults once the listener is
 * destroyed (siw_cm_llp_state_change and siw_drop_listeners in Linux's siw_cm.c). */
static enum fsp_status check_backlog(const struct fsp_rc *rc)
{
    const uint32_t callers = rc->host->size - 1;
    if (!fsp_adapter_is_soft_iwarp(&rc->device.adapter) || callers <= longest_backlog())
        return FSP_OK;
    return fsp_fail(FSP_UNSUPPORTED,
                    "%s may crash if %u ranks connect at once; raise net.rdma_ucm.max_backlog",
                    fsp_adapter_name(&rc->device.adapter), callers);
}

enum fsp_status fsp_rc_listen(struct fsp_rc *rc)
{
    FSP_TRY(check_backlog(rc));
    FSP_TRY(open_channel(&rc->events));
    fsp_mark_as_conduits(rc->events->fd);
    FSP_TRY(fsp_device_watch(&rc->device, rc->events->fd));
    return fsp_ports_try(rc->host, listen_persistently, rc);
}

void fsp_rc_stop_listening(struct fsp_rc *rc)
{
    if (rc->listener)
        rdma_destroy_id(rc->listener);
    if (rc->events)
        rdma_destroy_event_channel(rc->events);
}
