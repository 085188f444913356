/* Contiguous gets. */
#include "am/copy.h"
#include "am/rma.h"
#include "am/wait.h"
#include "frontend/shmem/access.h"

static FSP_SHARED void get_elements(void *dest, const void *source, size_t count, int pe,
                                    shmem_ctx_t ctx, const struct fsp_shmem_call *call)
{
    const struct fsp_shmem_target target = fsp_shmem_target(call->name, ctx, pe);
    const size_t length = fsp_shmem_bytes(call->name, count, call->size);
    if (length == 0)
        return;
    const struct fsp_remote from =
        fsp_shmem_place(call->name, "source", source, length, target.rank, FSP_READ);
    fsp_shmem_require_pointer(call->name, "dest", dest);
    const void *there = fsp_direct_begin(from);
    if (there) {
        fsp_copy(dest, there, length);
        fsp_direct_end();
        fsp_note_fetch(there, *(const uint8_t *)dest); /* the program may be spinning on it */
    } else if (call->nonblocking) {
        fsp_get_start(target.stream, dest, from, length, NULL);
    } else {
        fsp_get(target.stream, dest, from, length);
    }
}

static FSP_SHARED uint64_t get_word(const void *source, int pe, shmem_ctx_t ctx,
                                    const struct fsp_shmem_call *call)
{
    uint64_t bits = 0;
    get_elements(&bits, source, 1, pe, ctx, call);
    return bits;
}

FSP_INLINE uint64_t get_value(const void *source, int pe, shmem_ctx_t ctx,
                              const struct fsp_shmem_call *call)
{
    const void *there = fsp_shmem_reach(source, call->size, pe, ctx).pointer;
    if (FSP_UNLIKELY(!there))
        return get_word(source, pe, ctx, call);
    const uint64_t bits = fsp_shmem_bits(there, call->size);
    fsp_direct_end();
    return fsp_note_fetch(there, bits);
}

FSP_INLINE void get(void *dest, const void *source, size_t count, int pe, shmem_ctx_t ctx,
                    const struct fsp_shmem_call *call)
{
    const size_t usual = fsp_shmem_usual_count(call);
    const size_t length = usual * call->size;
    if (FSP_UNLIKELY(count != usual || !dest || length > sizeof(uint64_t))) {
        get_elements(dest, source, count, pe, ctx, call);
        return;
    }
    const struct fsp_reach reach = fsp_shmem_reach(source, length, pe, ctx);
    const void *there = reach.pointer;
    if (FSP_UNLIKELY(!there)) {
        if (reach.is_unmapped && call->nonblocking)
            fsp_get_start(fsp_shmem_stream(ctx), dest, reach.place, length, NULL);
        else
            get_elements(dest, source, usual, pe, ctx, call);
        return;
    }
    const uint64_t bits = fsp_shmem_bits(there, length);
    fsp_direct_end();
    memcpy(dest, &bits, FSP_MIN(length, sizeof bits)); /* gcc 8 cannot tell that it fits */
    fsp_note_fetch(there, bits);
}

#define DEFINE_GET(routine, T, ...)                                                            \
    WITH_CTX(void, routine, (__VA_ARGS__), get(dest, source, nelems, pe, ctx, &call), T *dest, \
             const T *source, size_t nelems, int pe)
#define DEFINE_GETS(routine, T, bytes)      \
    DEFINE_GET(routine, T, .size = (bytes)) \
    DEFINE_GET(routine##_nbi, T, .size = (bytes), .nonblocking = true)

/* Only long double is wider than a word. */
#define RETURN_VALUE(T)                                         \
    if (sizeof(T) <= sizeof(uint64_t))                          \
        return FROM_BITS(T, get_value(source, pe, ctx, &call)); \
    T wide = 0;                                                 \
    get_elements(&wide, source, 1, pe, ctx, &call);             \
    return wide

#define DEFINE_TYPED(name, T, unused)                                                    \
    WITH_CTX(T, name##_g, (.size = sizeof(T)), RETURN_VALUE(T), const T *source, int pe) \
    DEFINE_GETS(name##_get, T, sizeof(T))
FSP_SHMEM_RMA_TYPES(DEFINE_TYPED, ~)

#define DEFINE_SIZED(bits, bytes, unused) DEFINE_GETS(get##bits, void, bytes)
FSP_SHMEM_RMA_SIZES(DEFINE_SIZED, ~)

DEFINE_GETS(getmem, void, 1)
