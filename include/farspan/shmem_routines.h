/* Every OpenSHMEM routine. shmem.h and pshmem.h each include this file with their own FSP_API. */

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Declares shmem_ROUTINE, and shmem_ctx_ROUTINE with a context before the other parameters. */
#define FSP_WITH_CTX(result, routine, ...)        \
    result FSP_API(shmem_##routine)(__VA_ARGS__); \
    result FSP_API(shmem_ctx_##routine)(shmem_ctx_t ctx, __VA_ARGS__);

/* Set-up, exit and queries */

void FSP_API(shmem_init)(void);
int FSP_API(shmem_init_thread)(int requested, int *provided);
void FSP_API(shmem_finalize)(void);
__attribute__((__noreturn__)) void FSP_API(shmem_global_exit)(int status);
void FSP_API(shmem_query_initialized)(int *initialized);
void FSP_API(shmem_query_thread)(int *provided);
int FSP_API(shmem_my_pe)(void);
int FSP_API(shmem_n_pes)(void);
int FSP_API(shmem_pe_accessible)(int pe);
int FSP_API(shmem_addr_accessible)(const void *addr, int pe);
void *FSP_API(shmem_ptr)(const void *dest, int pe);
void FSP_API(shmem_info_get_version)(int *major, int *minor);
void FSP_API(shmem_info_get_name)(char *name);
void FSP_API(shmem_pcontrol)(int level, ...);

/* Memory management */

void *FSP_API(shmem_malloc)(size_t size);
void *FSP_API(shmem_malloc_with_hints)(size_t size, long hints);
void *FSP_API(shmem_calloc)(size_t count, size_t size);
void *FSP_API(shmem_align)(size_t alignment, size_t size);
void *FSP_API(shmem_realloc)(void *ptr, size_t size);
void FSP_API(shmem_free)(void *ptr);

/* Teams */

int FSP_API(shmem_team_my_pe)(shmem_team_t team);
int FSP_API(shmem_team_n_pes)(shmem_team_t team);
int FSP_API(shmem_team_get_config)(shmem_team_t team, long config_mask,
                                   shmem_team_config_t *config);
int FSP_API(shmem_team_translate_pe)(shmem_team_t src_team, int src_pe, shmem_team_t dest_team);
int FSP_API(shmem_team_split_strided)(shmem_team_t parent_team, int start, int stride, int size,
                                      const shmem_team_config_t *config, long config_mask,
                                      shmem_team_t *new_team);
int FSP_API(shmem_team_split_2d)(shmem_team_t parent_team, int xrange,
                                 const shmem_team_config_t *xaxis_config, long xaxis_mask,
                                 shmem_team_t *xaxis_team, const shmem_team_config_t *yaxis_config,
                                 long yaxis_mask, shmem_team_t *yaxis_team);
void FSP_API(shmem_team_destroy)(shmem_team_t team);
void *FSP_API(shmem_team_ptr)(shmem_team_t team, const void *dest, int pe);

/* Contexts and sessions */

int FSP_API(shmem_ctx_create)(long options, shmem_ctx_t *ctx);
int FSP_API(shmem_team_create_ctx)(shmem_team_t team, long options, shmem_ctx_t *ctx);
void FSP_API(shmem_ctx_destroy)(shmem_ctx_t ctx);
int FSP_API(shmem_ctx_get_team)(shmem_ctx_t ctx, shmem_team_t *team);
void FSP_API(shmem_ctx_session_start)(shmem_ctx_t ctx, long options,
                                      const shmem_ctx_session_config_t *config, long config_mask);
void FSP_API(shmem_ctx_session_stop)(shmem_ctx_t ctx);

/* Remote memory access and signals */

#define FSP_CONTIGUOUS(put, get, T)                                                               \
    FSP_WITH_CTX(void, put, T *dest, const T *source, size_t nelems, int pe)                      \
    FSP_WITH_CTX(void, get, T *dest, const T *source, size_t nelems, int pe)                      \
    FSP_WITH_CTX(void, put##_nbi, T *dest, const T *source, size_t nelems, int pe)                \
    FSP_WITH_CTX(void, get##_nbi, T *dest, const T *source, size_t nelems, int pe)                \
    FSP_WITH_CTX(void, put##_signal, T *dest, const T *source, size_t nelems, uint64_t *sig_addr, \
                 uint64_t signal, int sig_op, int pe)                                             \
    FSP_WITH_CTX(void, put##_signal_nbi, T *dest, const T *source, size_t nelems,                 \
                 uint64_t *sig_addr, uint64_t signal, int sig_op, int pe)
#define FSP_STRIDED(strided, blocked, T)                                                \
    FSP_WITH_CTX(void, strided, T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, \
                 size_t nelems, int pe)                                                 \
    FSP_WITH_CTX(void, blocked, T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, \
                 size_t bsize, size_t nblocks, int pe)

#define FSP_TYPED_RMA(name, T, unused)                     \
    FSP_WITH_CTX(void, name##_p, T *dest, T value, int pe) \
    FSP_WITH_CTX(T, name##_g, const T *source, int pe)     \
    FSP_CONTIGUOUS(name##_put, name##_get, T)              \
    FSP_STRIDED(name##_iput, name##_ibput, T)              \
    FSP_STRIDED(name##_iget, name##_ibget, T)
FSP_SHMEM_RMA_TYPES(FSP_TYPED_RMA, ~)

#define FSP_SIZED_RMA(bits, bytes, unused)     \
    FSP_CONTIGUOUS(put##bits, get##bits, void) \
    FSP_STRIDED(iput##bits, ibput##bits, void) \
    FSP_STRIDED(iget##bits, ibget##bits, void)
FSP_SHMEM_RMA_SIZES(FSP_SIZED_RMA, ~)

FSP_CONTIGUOUS(putmem, getmem, void)

FSP_WITH_CTX(void, signal_add, uint64_t *sig_addr, uint64_t signal, int pe)
FSP_WITH_CTX(void, signal_set, uint64_t *sig_addr, uint64_t signal, int pe)
uint64_t FSP_API(shmem_signal_fetch)(const uint64_t *sig_addr);
uint64_t FSP_API(shmem_signal_wait_until)(uint64_t *sig_addr, int cmp, uint64_t cmp_value);

/* Atomic memory operations */

#define FSP_UPDATE(name, T, op)                                        \
    FSP_WITH_CTX(void, name##_atomic##op, T *dest, T value, int pe)    \
    FSP_WITH_CTX(T, name##_atomic_fetch##op, T *dest, T value, int pe) \
    FSP_WITH_CTX(void, name##_atomic_fetch##op##_nbi, T *fetch, T *dest, T value, int pe)
FSP_SHMEM_AMO_TYPES(FSP_UPDATE, _add)
FSP_SHMEM_BITWISE_AMO_TYPES(FSP_UPDATE, _and)
FSP_SHMEM_BITWISE_AMO_TYPES(FSP_UPDATE, _or)
FSP_SHMEM_BITWISE_AMO_TYPES(FSP_UPDATE, _xor)

#define FSP_STANDARD_AMO(name, T, unused)                                         \
    FSP_WITH_CTX(void, name##_atomic_inc, T *dest, int pe)                        \
    FSP_WITH_CTX(T, name##_atomic_fetch_inc, T *dest, int pe)                     \
    FSP_WITH_CTX(void, name##_atomic_fetch_inc_nbi, T *fetch, T *dest, int pe)    \
    FSP_WITH_CTX(T, name##_atomic_compare_swap, T *dest, T cond, T value, int pe) \
    FSP_WITH_CTX(void, name##_atomic_compare_swap_nbi, T *fetch, T *dest, T cond, T value, int pe)
FSP_SHMEM_AMO_TYPES(FSP_STANDARD_AMO, ~)

#define FSP_EXTENDED_AMO(name, T, unused)                                          \
    FSP_WITH_CTX(T, name##_atomic_fetch, const T *source, int pe)                  \
    FSP_WITH_CTX(void, name##_atomic_fetch_nbi, T *fetch, const T *source, int pe) \
    FSP_WITH_CTX(void, name##_atomic_set, T *dest, T value, int pe)                \
    FSP_WITH_CTX(T, name##_atomic_swap, T *dest, T value, int pe)                  \
    FSP_WITH_CTX(void, name##_atomic_swap_nbi, T *fetch, T *dest, T value, int pe)
FSP_SHMEM_EXTENDED_AMO_TYPES(FSP_EXTENDED_AMO, ~)

/* Ordering */

void FSP_API(shmem_fence)(void);
void FSP_API(shmem_ctx_fence)(shmem_ctx_t ctx);
void FSP_API(shmem_quiet)(void);
void FSP_API(shmem_ctx_quiet)(shmem_ctx_t ctx);
FSP_WITH_CTX(void, pe_quiet, const int *target_pes, size_t npes)

/* Waits and tests */

#define FSP_WAIT_FOR_ONE(name, T, unused)                                    \
    void FSP_API(shmem_##name##_wait_until)(T * ivar, int cmp, T cmp_value); \
    int FSP_API(shmem_##name##_test)(T * ivar, int cmp, T cmp_value);
FSP_SHMEM_WAIT_TYPES(FSP_WAIT_FOR_ONE, ~)

#define FSP_WITH_VECTOR(result, routine, T, ...)                                                 \
    result FSP_API(shmem_##routine)(T * ivars, __VA_ARGS__, const int *status, int cmp,          \
                                    T cmp_value);                                                \
    result FSP_API(shmem_##routine##_vector)(T * ivars, __VA_ARGS__, const int *status, int cmp, \
                                             const T *cmp_values);
#define FSP_WAIT_FOR_MANY(name, T, unused)                                             \
    FSP_WITH_VECTOR(void, name##_wait_until_all, T, size_t nelems)                     \
    FSP_WITH_VECTOR(size_t, name##_wait_until_any, T, size_t nelems)                   \
    FSP_WITH_VECTOR(size_t, name##_wait_until_some, T, size_t nelems, size_t *indices) \
    FSP_WITH_VECTOR(int, name##_test_all, T, size_t nelems)                            \
    FSP_WITH_VECTOR(size_t, name##_test_any, T, size_t nelems)                         \
    FSP_WITH_VECTOR(size_t, name##_test_some, T, size_t nelems, size_t *indices)
FSP_SHMEM_WAIT_TYPES(FSP_WAIT_FOR_MANY, ~)

/* Locks */

void FSP_API(shmem_set_lock)(long *lock);
int FSP_API(shmem_test_lock)(long *lock);
void FSP_API(shmem_clear_lock)(long *lock);

/* Collectives */

void FSP_API(shmem_barrier_all)(void);
void FSP_API(shmem_sync_all)(void);
int FSP_API(shmem_team_sync)(shmem_team_t team);

#define FSP_COLLECTIVES(prefix, suffix, T)                                               \
    int FSP_API(prefix##broadcast##suffix)(shmem_team_t team, T * dest, const T *source, \
                                           size_t nelems, int PE_root);                  \
    int FSP_API(prefix##collect##suffix)(shmem_team_t team, T * dest, const T *source,   \
                                         size_t nelems);                                 \
    int FSP_API(prefix##fcollect##suffix)(shmem_team_t team, T * dest, const T *source,  \
                                          size_t nelems);                                \
    int FSP_API(prefix##alltoall##suffix)(shmem_team_t team, T * dest, const T *source,  \
                                          size_t nelems);                                \
    int FSP_API(prefix##alltoalls##suffix)(shmem_team_t team, T * dest, const T *source, \
                                           ptrdiff_t dst, ptrdiff_t sst, size_t nelems);
#define FSP_TYPED_COLLECTIVES(name, T, unused) FSP_COLLECTIVES(shmem_##name##_, , T)
FSP_SHMEM_RMA_TYPES(FSP_TYPED_COLLECTIVES, ~)
FSP_COLLECTIVES(shmem_, mem, void)

#define FSP_REDUCTION(name, T, op) \
    int FSP_API(shmem_##name##op)(shmem_team_t team, T * dest, const T *source, size_t nelems);
FSP_SHMEM_BITWISE_REDUCE_TYPES(FSP_REDUCTION, _and_reduce)
FSP_SHMEM_BITWISE_REDUCE_TYPES(FSP_REDUCTION, _or_reduce)
FSP_SHMEM_BITWISE_REDUCE_TYPES(FSP_REDUCTION, _xor_reduce)
FSP_SHMEM_RMA_TYPES(FSP_REDUCTION, _max_reduce)
FSP_SHMEM_RMA_TYPES(FSP_REDUCTION, _min_reduce)
FSP_SHMEM_ARITHMETIC_TYPES(FSP_REDUCTION, _sum_reduce)
FSP_SHMEM_ARITHMETIC_TYPES(FSP_REDUCTION, _prod_reduce)
FSP_SHMEM_ARITHMETIC_TYPES(FSP_REDUCTION, _sum_inscan)
FSP_SHMEM_ARITHMETIC_TYPES(FSP_REDUCTION, _sum_exscan)

/* Deprecated: set-up, memory and cache management */

void FSP_API(start_pes)(int npes);
int FSP_API(_my_pe)(void);
int FSP_API(_num_pes)(void);

void *FSP_API(shmalloc)(size_t size);
void *FSP_API(shmemalign)(size_t alignment, size_t size);
void *FSP_API(shrealloc)(void *ptr, size_t size);
void FSP_API(shfree)(void *ptr);

void FSP_API(shmem_clear_cache_inv)(void);
void FSP_API(shmem_set_cache_inv)(void);
void FSP_API(shmem_udcflush)(void);
void FSP_API(shmem_clear_cache_line_inv)(void *dest);
void FSP_API(shmem_set_cache_line_inv)(void *dest);
void FSP_API(shmem_udcflush_line)(void *dest);

/* Deprecated: atomics and waits */

#define FSP_OLD_AMO(name, T, unused)                             \
    void FSP_API(shmem_##name##_add)(T * dest, T value, int pe); \
    T FSP_API(shmem_##name##_fadd)(T * dest, T value, int pe);   \
    void FSP_API(shmem_##name##_inc)(T * dest, int pe);          \
    T FSP_API(shmem_##name##_finc)(T * dest, int pe);            \
    T FSP_API(shmem_##name##_cswap)(T * dest, T cond, T value, int pe);
FSP_SHMEM_SIGNED_WORDS(FSP_OLD_AMO, ~)

#define FSP_OLD_EXTENDED_AMO(name, T, unused)                    \
    T FSP_API(shmem_##name##_fetch)(const T *source, int pe);    \
    void FSP_API(shmem_##name##_set)(T * dest, T value, int pe); \
    T FSP_API(shmem_##name##_swap)(T * dest, T value, int pe);
FSP_SHMEM_OLD_EXTENDED_AMO_TYPES(FSP_OLD_EXTENDED_AMO, ~)

#define FSP_OLD_WAIT(name, T, unused) void FSP_API(shmem_##name##_wait)(T * ivar, T cmp_value);
FSP_SHMEM_OLD_INTEGER_TYPES(FSP_OLD_WAIT, ~)

void FSP_API(shmem_wait)(long *ivar, long cmp_value);

/* In C++ the plain names are overloads, declared later; their twins, later still, are not. */
#if !defined(__cplusplus) || defined(FARSPAN_SHMEM_OVERLOADS_H)
long FSP_API(shmem_swap)(long *dest, long value, int pe);
void FSP_API(shmem_wait_until)(long *ivar, int cmp, long cmp_value);
#endif

/* Deprecated: collectives on active sets */

#define FSP_ACTIVE_SET int PE_start, int logPE_stride, int PE_size

void FSP_API(shmem_barrier)(FSP_ACTIVE_SET, long *pSync);
void FSP_API(shmem_sync)(FSP_ACTIVE_SET, long *pSync);

#define FSP_OLD_COLLECTIVES(bits)                                                      \
    void FSP_API(shmem_broadcast##bits)(void *dest, const void *source, size_t nelems, \
                                        int PE_root, FSP_ACTIVE_SET, long *pSync);     \
    void FSP_API(shmem_collect##bits)(void *dest, const void *source, size_t nelems,   \
                                      FSP_ACTIVE_SET, long *pSync);                    \
    void FSP_API(shmem_fcollect##bits)(void *dest, const void *source, size_t nelems,  \
                                       FSP_ACTIVE_SET, long *pSync);                   \
    void FSP_API(shmem_alltoall##bits)(void *dest, const void *source, size_t nelems,  \
                                       FSP_ACTIVE_SET, long *pSync);                   \
    void FSP_API(shmem_alltoalls##bits)(void *dest, const void *source, ptrdiff_t dst, \
                                        ptrdiff_t sst, size_t nelems, FSP_ACTIVE_SET,  \
                                        long *pSync);
FSP_OLD_COLLECTIVES(32)
FSP_OLD_COLLECTIVES(64)

#define FSP_OLD_REDUCTION(name, T, op)                                                     \
    void FSP_API(shmem_##name##op)(T * dest, const T *source, int nreduce, FSP_ACTIVE_SET, \
                                   T *pWrk, long *pSync);
FSP_SHMEM_OLD_INTEGER_TYPES(FSP_OLD_REDUCTION, _and_to_all)
FSP_SHMEM_OLD_INTEGER_TYPES(FSP_OLD_REDUCTION, _or_to_all)
FSP_SHMEM_OLD_INTEGER_TYPES(FSP_OLD_REDUCTION, _xor_to_all)
FSP_SHMEM_OLD_ORDERED_TYPES(FSP_OLD_REDUCTION, _max_to_all)
FSP_SHMEM_OLD_ORDERED_TYPES(FSP_OLD_REDUCTION, _min_to_all)
FSP_SHMEM_OLD_ARITHMETIC_TYPES(FSP_OLD_REDUCTION, _sum_to_all)
FSP_SHMEM_OLD_ARITHMETIC_TYPES(FSP_OLD_REDUCTION, _prod_to_all)

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
