/* Chooses a port of an adapter. */
#pragma once

#include <infiniband/verbs.h>
#include <stdbool.h>

#include "conduit/verbs/fabric.h"

struct fsp_adapter {
    struct ibv_context *context;
    uint8_t port_number;
    struct ibv_device_attr limits;
    struct ibv_port_attr port;
};

static inline const char *fsp_adapter_name(const struct fsp_adapter *adapter)
{
    return ibv_get_device_name(adapter->context->device);
}

static inline bool fsp_adapter_is_iwarp(const struct fsp_adapter *adapter)
{
    return adapter->context->device->transport_type == IBV_TRANSPORT_IWARP;
}

static inline bool fsp_adapter_is_infiniband(const struct fsp_adapter *adapter)
{
    return adapter->port.link_layer == IBV_LINK_LAYER_INFINIBAND;
}

/* Older kernels give it no vendor at all. */
static inline bool fsp_adapter_is_soft_roce(const struct fsp_adapter *adapter)
{
    return !fsp_adapter_is_iwarp(adapter) &&
           (adapter->limits.vendor_id == 0xffffff || adapter->limits.vendor_id == 0);
}

static inline bool fsp_adapter_is_soft_iwarp(const struct fsp_adapter *adapter)
{
    return adapter->limits.vendor_id == 0x626d74;
}

/* Returns why a conduit cannot use an active port, to follow its name; or null if it can. */
typedef const char *fsp_adapter_objection(const struct fsp_adapter *adapter, void *argument);

/* Takes the best port among those that FARSPAN_DEVICE, given as `wanted`, names, or among all. */
enum fsp_status fsp_adapter_choose(const char *wanted, fsp_adapter_objection *object,
                                   void *argument, struct fsp_adapter *adapter);

/* The place in the port's table of the key to use for `partition`, which may be FSP_FABRIC_DEFAULT,
 * or -1. Sets `*key`. */
int fsp_adapter_find_key(const struct fsp_adapter *adapter, int partition, uint16_t *key);

/* Fills in the default class, for a port that will speak RoCE v2. */
void fsp_adapter_choose_class(const struct fsp_adapter *adapter, struct fsp_fabric *fabric);
