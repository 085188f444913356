/* A proof is a keyed BLAKE2b hash of the two ranks. */
#include "conduit/common/proof.h"

#include <endian.h>
#include <sodium.h>

static struct fsp_proof sign(const struct fsp_conduit_host *host, uint32_t from, uint32_t to)
{
    const uint32_t ranks[] = {htole32(from), htole32(to)};
    struct fsp_proof proof;
    crypto_generichash(proof.bytes, sizeof proof.bytes, (const uint8_t *)ranks, sizeof ranks,
                       host->secret, sizeof host->secret);
    return proof;
}

struct fsp_proof fsp_proof_make(const struct fsp_conduit_host *host, uint32_t to)
{
    return sign(host, host->rank, to);
}

bool fsp_proof_holds(const struct fsp_conduit_host *host, uint32_t from,
                     const struct fsp_proof *proof)
{
    const struct fsp_proof expected = sign(host, from, host->rank);
    return from < host->size && from != host->rank &&
           sodium_memcmp(expected.bytes, proof->bytes, sizeof expected.bytes) == 0;
}

struct fsp_proof fsp_proof_alias(const struct fsp_conduit_host *host, uint32_t rank)
{
    return sign(host, rank, rank);
}
