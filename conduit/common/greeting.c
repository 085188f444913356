/* Writes and checks greetings. */
#include "conduit/common/greeting.h"

#include <endian.h>
#include <string.h>

static const uint8_t protocol[4] = {'F', 'S', 'P', 1};

struct fsp_greeting fsp_greeting_make(const struct fsp_conduit_host *host, uint32_t to)
{
    struct fsp_greeting greeting = {.proof = fsp_proof_make(host, to), .host = fsp_host_name()};
    const uint32_t rank = htobe32(host->rank);
    memcpy(greeting.protocol, protocol, sizeof protocol);
    memcpy(greeting.rank, &rank, sizeof rank);
    return greeting;
}

bool fsp_greeting_read(const struct fsp_conduit_host *host, const void *data, size_t length,
                       uint32_t *from, struct fsp_host_name *from_host)
{
    struct fsp_greeting greeting;
    uint32_t rank;
    if (length < sizeof greeting)
        return false;
    memcpy(&greeting, data, sizeof greeting);
    memcpy(&rank, greeting.rank, sizeof rank);
    if (memcmp(greeting.protocol, protocol, sizeof protocol) != 0 ||
        !fsp_proof_holds(host, be32toh(rank), &greeting.proof))
        return false;
    *from = be32toh(rank);
    *from_host = fsp_host_name_from(greeting.host.text, sizeof greeting.host.text);
    return true;
}
