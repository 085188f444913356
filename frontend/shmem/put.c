/* Contiguous puts, with and without a signal. */
#include "am/copy.h"
#include "am/rma.h"
#include "frontend/shmem/access.h"

FSP_INLINE void put_bytes(struct fsp_shmem_target target, void *dest, const void *source,
                          size_t length, const struct fsp_shmem_call *call)
{
    if (length == 0)
        return;
    const struct fsp_remote to =
        fsp_shmem_place(call->name, "dest", dest, length, target.rank, FSP_WRITE);
    fsp_shmem_require_pointer(call->name, "source", source);
    void *there = fsp_direct_begin(to);
    if (there) {
        fsp_copy(there, source, length);
        fsp_direct_end();
    } else if (call->nonblocking) {
        fsp_put_start(target.stream, to, source, length, NULL);
    } else {
        fsp_put(target.stream, to, source, length);
    }
}

static FSP_SHARED void put_elements(void *dest, const void *source, size_t count, int pe,
                                    shmem_ctx_t ctx, const struct fsp_shmem_call *call)
{
    const struct fsp_shmem_target target = fsp_shmem_target(call->name, ctx, pe);
    put_bytes(target, dest, source, fsp_shmem_bytes(call->name, count, call->size), call);
}

static FSP_SHARED void put_word(void *dest, uint64_t bits, int pe, shmem_ctx_t ctx,
                                const struct fsp_shmem_call *call)
{
    const struct fsp_shmem_target target = fsp_shmem_target(call->name, ctx, pe);
    fsp_put_word(target.stream,
                 fsp_shmem_place(call->name, "dest", dest, call->size, target.rank, FSP_WRITE),
                 bits, call->size);
}

FSP_INLINE bool try_store(struct fsp_reach reach, const void *source, size_t length)
{
    if (FSP_UNLIKELY(!reach.pointer))
        return false;
    fsp_copy_short(reach.pointer, source, length);
    fsp_direct_end();
    __asm__ volatile("" : : "g"(length)); /* or gcc makes each length jump to one shared return */
    return true;
}

FSP_INLINE void put_value(void *dest, const void *value, int pe, shmem_ctx_t ctx,
                          const struct fsp_shmem_call *call)
{
    if (call->size > sizeof(uint64_t)) {
        put_elements(dest, value, 1, pe, ctx, call);
        return;
    }
    const struct fsp_reach reach = fsp_shmem_reach(dest, call->size, pe, ctx);
    if (try_store(reach, value, call->size))
        return;
    const uint64_t bits = fsp_shmem_bits(value, call->size);
    if (reach.is_unmapped)
        fsp_put_word(fsp_shmem_stream(ctx), reach.place, bits, call->size);
    else
        put_word(dest, bits, pe, ctx, call);
}

FSP_INLINE void put_short(void *dest, const void *source, size_t count, int pe, shmem_ctx_t ctx,
                          const struct fsp_shmem_call *call)
{
    const size_t length = count * call->size;
    const struct fsp_reach reach = fsp_shmem_reach(dest, length, pe, ctx);
    if (try_store(reach, source, length))
        return;
    if (!reach.is_unmapped)
        put_elements(dest, source, count, pe, ctx, call);
    else if (call->nonblocking)
        fsp_put_start(fsp_shmem_stream(ctx), reach.place, source, length, NULL);
    else
        fsp_put(fsp_shmem_stream(ctx), reach.place, source, length);
}

FSP_INLINE void put(void *dest, const void *source, size_t count, int pe, shmem_ctx_t ctx,
                    const struct fsp_shmem_call *call)
{
    const size_t usual = fsp_shmem_usual_count(call);
    if (FSP_UNLIKELY(!source))
        put_elements(dest, source, count, pe, ctx, call);
    else if (FSP_LIKELY(count == usual))
        put_short(dest, source, usual, pe, ctx, call);
    else if (FSP_UNLIKELY(count - 1 >= FSP_LONGEST_SHORT_COPY / call->size))
        put_elements(dest, source, count, pe, ctx, call);
    else
        put_short(dest, source, count, pe, ctx, call);
}

static FSP_SHARED void put_signal(void *dest, const void *source, size_t count, uint64_t *sig_addr,
                                  uint64_t signal, int sig_op, int pe, shmem_ctx_t ctx,
                                  const struct fsp_shmem_call *call)
{
    const struct fsp_shmem_target target = fsp_shmem_target(call->name, ctx, pe);
    const struct fsp_remote word =
        fsp_shmem_word(call->name, "sig_addr", sig_addr, sizeof signal, target.rank, FSP_WRITE);
    if (sig_op != SHMEM_SIGNAL_SET && sig_op != SHMEM_SIGNAL_ADD)
        fsp_fatal("%s: sig_op %d is neither SHMEM_SIGNAL_SET nor SHMEM_SIGNAL_ADD", call->name,
                  sig_op);
    const struct fsp_atomic update = {
        .op = sig_op == SHMEM_SIGNAL_SET ? FSP_ATOMIC_STORE : FSP_ATOMIC_ADD,
        .width = sizeof signal,
        .operand = signal,
    };
    put_bytes(target, dest, source, fsp_shmem_bytes(call->name, count, call->size), call);
    fsp_atomic_post(target.stream, word, &update);
}

#define DEFINE_PUT(routine, T, bytes, nbi, is_nbi)                                                \
    WITH_CTX(void, routine##nbi, (.size = (bytes), .nonblocking = (is_nbi)),                      \
             put(dest, source, nelems, pe, ctx, &call), T *dest, const T *source, size_t nelems,  \
             int pe)                                                                              \
    WITH_CTX(void, routine##_signal##nbi, (.size = (bytes), .nonblocking = (is_nbi)),             \
             put_signal(dest, source, nelems, sig_addr, signal, sig_op, pe, ctx, &call), T *dest, \
             const T *source, size_t nelems, uint64_t *sig_addr, uint64_t signal, int sig_op,     \
             int pe)
#define DEFINE_PUTS(routine, T, bytes)     \
    DEFINE_PUT(routine, T, bytes, , false) \
    DEFINE_PUT(routine, T, bytes, _nbi, true)

#define DEFINE_TYPED(name, T, unused)                                                      \
    WITH_CTX(void, name##_p, (.size = sizeof(T)), put_value(dest, &value, pe, ctx, &call), \
             T *dest, T value, int pe)                                                     \
    DEFINE_PUTS(name##_put, T, sizeof(T))
FSP_SHMEM_RMA_TYPES(DEFINE_TYPED, ~)

#define DEFINE_SIZED(bits, bytes, unused) DEFINE_PUTS(put##bits, void, bytes)
FSP_SHMEM_RMA_SIZES(DEFINE_SIZED, ~)

DEFINE_PUTS(putmem, void, 1)
