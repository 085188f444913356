/* The type-generic routines of C11: each selects a typed routine and calls it. */
#ifndef FARSPAN_SHMEM_GENERICS_H
#define FARSPAN_SHMEM_GENERICS_H

/* clang-format off */
#define FSP_FIRST_OF(first, ...) (first)
#define FSP_SECOND_OF(first, second, ...) (second)
#define FSP_CASE(name, T, routine) , T: shmem_##name##routine
#define FSP_CTX_CASE(name, T, routine) , T: shmem_ctx_##name##routine

/* Selecting on the object, not the pointer, lets it be const or volatile. */
#define FSP_SELECT(pointer, types, Case, routine) \
    _Generic(*pointer FSP_SHMEM_##types(Case, routine))

#define FSP_IF_CTX(yes, no, ...) \
    _Generic(FSP_FIRST_OF(__VA_ARGS__, ~), shmem_ctx_t: yes, default: no)
#define FSP_PAST_CTX(...) \
    FSP_IF_CTX(FSP_SECOND_OF(__VA_ARGS__, ~), FSP_FIRST_OF(__VA_ARGS__, ~), __VA_ARGS__)

#define FSP_BY_FIRST(types, routine, ...) \
    FSP_SELECT(FSP_FIRST_OF(__VA_ARGS__, ~), types, FSP_CASE, routine)(__VA_ARGS__)
#define FSP_BY_SECOND(types, routine, ...) \
    FSP_SELECT(FSP_SECOND_OF(__VA_ARGS__, ~), types, FSP_CASE, routine)(__VA_ARGS__)
#define FSP_MAYBE_CTX(types, routine, ...) \
    FSP_IF_CTX(FSP_SELECT(FSP_PAST_CTX(__VA_ARGS__), types, FSP_CTX_CASE, routine), \
               FSP_SELECT(FSP_PAST_CTX(__VA_ARGS__), types, FSP_CASE, routine), \
               __VA_ARGS__)(__VA_ARGS__)

#define shmem_signal_add(...) \
    FSP_IF_CTX(shmem_ctx_signal_add, shmem_signal_add, __VA_ARGS__)(__VA_ARGS__)
#define shmem_signal_set(...) \
    FSP_IF_CTX(shmem_ctx_signal_set, shmem_signal_set, __VA_ARGS__)(__VA_ARGS__)
#define shmem_sync(...) \
    _Generic(FSP_FIRST_OF(__VA_ARGS__, ~), shmem_team_t: shmem_team_sync, default: shmem_sync) \
    (__VA_ARGS__)
/* clang-format on */

/* Remote memory access and atomics */
#define shmem_p(...) FSP_MAYBE_CTX(RMA_DISTINCT, _p, __VA_ARGS__)
#define shmem_g(...) FSP_MAYBE_CTX(RMA_DISTINCT, _g, __VA_ARGS__)
#define shmem_put(...) FSP_MAYBE_CTX(RMA_DISTINCT, _put, __VA_ARGS__)
#define shmem_get(...) FSP_MAYBE_CTX(RMA_DISTINCT, _get, __VA_ARGS__)
#define shmem_put_nbi(...) FSP_MAYBE_CTX(RMA_DISTINCT, _put_nbi, __VA_ARGS__)
#define shmem_get_nbi(...) FSP_MAYBE_CTX(RMA_DISTINCT, _get_nbi, __VA_ARGS__)
#define shmem_iput(...) FSP_MAYBE_CTX(RMA_DISTINCT, _iput, __VA_ARGS__)
#define shmem_iget(...) FSP_MAYBE_CTX(RMA_DISTINCT, _iget, __VA_ARGS__)
#define shmem_ibput(...) FSP_MAYBE_CTX(RMA_DISTINCT, _ibput, __VA_ARGS__)
#define shmem_ibget(...) FSP_MAYBE_CTX(RMA_DISTINCT, _ibget, __VA_ARGS__)
#define shmem_put_signal(...) FSP_MAYBE_CTX(RMA_DISTINCT, _put_signal, __VA_ARGS__)
#define shmem_put_signal_nbi(...) FSP_MAYBE_CTX(RMA_DISTINCT, _put_signal_nbi, __VA_ARGS__)
#define shmem_atomic_fetch(...) FSP_MAYBE_CTX(EXTENDED_AMO_DISTINCT, _atomic_fetch, __VA_ARGS__)
#define shmem_atomic_fetch_nbi(...) \
    FSP_MAYBE_CTX(EXTENDED_AMO_DISTINCT, _atomic_fetch_nbi, __VA_ARGS__)
#define shmem_atomic_set(...) FSP_MAYBE_CTX(EXTENDED_AMO_DISTINCT, _atomic_set, __VA_ARGS__)
#define shmem_atomic_swap(...) FSP_MAYBE_CTX(EXTENDED_AMO_DISTINCT, _atomic_swap, __VA_ARGS__)
#define shmem_atomic_swap_nbi(...) \
    FSP_MAYBE_CTX(EXTENDED_AMO_DISTINCT, _atomic_swap_nbi, __VA_ARGS__)
#define shmem_atomic_inc(...) FSP_MAYBE_CTX(AMO_DISTINCT, _atomic_inc, __VA_ARGS__)
#define shmem_atomic_fetch_inc(...) FSP_MAYBE_CTX(AMO_DISTINCT, _atomic_fetch_inc, __VA_ARGS__)
#define shmem_atomic_fetch_inc_nbi(...) \
    FSP_MAYBE_CTX(AMO_DISTINCT, _atomic_fetch_inc_nbi, __VA_ARGS__)
#define shmem_atomic_add(...) FSP_MAYBE_CTX(AMO_DISTINCT, _atomic_add, __VA_ARGS__)
#define shmem_atomic_fetch_add(...) FSP_MAYBE_CTX(AMO_DISTINCT, _atomic_fetch_add, __VA_ARGS__)
#define shmem_atomic_fetch_add_nbi(...) \
    FSP_MAYBE_CTX(AMO_DISTINCT, _atomic_fetch_add_nbi, __VA_ARGS__)
#define shmem_atomic_compare_swap(...) \
    FSP_MAYBE_CTX(AMO_DISTINCT, _atomic_compare_swap, __VA_ARGS__)
#define shmem_atomic_compare_swap_nbi(...) \
    FSP_MAYBE_CTX(AMO_DISTINCT, _atomic_compare_swap_nbi, __VA_ARGS__)
#define shmem_atomic_and(...) FSP_MAYBE_CTX(BITWISE_AMO_DISTINCT, _atomic_and, __VA_ARGS__)
#define shmem_atomic_fetch_and(...) \
    FSP_MAYBE_CTX(BITWISE_AMO_DISTINCT, _atomic_fetch_and, __VA_ARGS__)
#define shmem_atomic_fetch_and_nbi(...) \
    FSP_MAYBE_CTX(BITWISE_AMO_DISTINCT, _atomic_fetch_and_nbi, __VA_ARGS__)
#define shmem_atomic_or(...) FSP_MAYBE_CTX(BITWISE_AMO_DISTINCT, _atomic_or, __VA_ARGS__)
#define shmem_atomic_fetch_or(...) \
    FSP_MAYBE_CTX(BITWISE_AMO_DISTINCT, _atomic_fetch_or, __VA_ARGS__)
#define shmem_atomic_fetch_or_nbi(...) \
    FSP_MAYBE_CTX(BITWISE_AMO_DISTINCT, _atomic_fetch_or_nbi, __VA_ARGS__)
#define shmem_atomic_xor(...) FSP_MAYBE_CTX(BITWISE_AMO_DISTINCT, _atomic_xor, __VA_ARGS__)
#define shmem_atomic_fetch_xor(...) \
    FSP_MAYBE_CTX(BITWISE_AMO_DISTINCT, _atomic_fetch_xor, __VA_ARGS__)
#define shmem_atomic_fetch_xor_nbi(...) \
    FSP_MAYBE_CTX(BITWISE_AMO_DISTINCT, _atomic_fetch_xor_nbi, __VA_ARGS__)

/* Waits and tests */
#define shmem_wait_until(...) FSP_BY_FIRST(WAIT_DISTINCT, _wait_until, __VA_ARGS__)
#define shmem_test(...) FSP_BY_FIRST(WAIT_DISTINCT, _test, __VA_ARGS__)
#define shmem_wait_until_all(...) FSP_BY_FIRST(WAIT_DISTINCT, _wait_until_all, __VA_ARGS__)
#define shmem_wait_until_all_vector(...) \
    FSP_BY_FIRST(WAIT_DISTINCT, _wait_until_all_vector, __VA_ARGS__)
#define shmem_wait_until_any(...) FSP_BY_FIRST(WAIT_DISTINCT, _wait_until_any, __VA_ARGS__)
#define shmem_wait_until_any_vector(...) \
    FSP_BY_FIRST(WAIT_DISTINCT, _wait_until_any_vector, __VA_ARGS__)
#define shmem_wait_until_some(...) FSP_BY_FIRST(WAIT_DISTINCT, _wait_until_some, __VA_ARGS__)
#define shmem_wait_until_some_vector(...) \
    FSP_BY_FIRST(WAIT_DISTINCT, _wait_until_some_vector, __VA_ARGS__)
#define shmem_test_all(...) FSP_BY_FIRST(WAIT_DISTINCT, _test_all, __VA_ARGS__)
#define shmem_test_all_vector(...) FSP_BY_FIRST(WAIT_DISTINCT, _test_all_vector, __VA_ARGS__)
#define shmem_test_any(...) FSP_BY_FIRST(WAIT_DISTINCT, _test_any, __VA_ARGS__)
#define shmem_test_any_vector(...) FSP_BY_FIRST(WAIT_DISTINCT, _test_any_vector, __VA_ARGS__)
#define shmem_test_some(...) FSP_BY_FIRST(WAIT_DISTINCT, _test_some, __VA_ARGS__)
#define shmem_test_some_vector(...) FSP_BY_FIRST(WAIT_DISTINCT, _test_some_vector, __VA_ARGS__)

/* Collectives */
#define shmem_broadcast(...) FSP_BY_SECOND(RMA_DISTINCT, _broadcast, __VA_ARGS__)
#define shmem_collect(...) FSP_BY_SECOND(RMA_DISTINCT, _collect, __VA_ARGS__)
#define shmem_fcollect(...) FSP_BY_SECOND(RMA_DISTINCT, _fcollect, __VA_ARGS__)
#define shmem_alltoall(...) FSP_BY_SECOND(RMA_DISTINCT, _alltoall, __VA_ARGS__)
#define shmem_alltoalls(...) FSP_BY_SECOND(RMA_DISTINCT, _alltoalls, __VA_ARGS__)
#define shmem_max_reduce(...) FSP_BY_SECOND(RMA_DISTINCT, _max_reduce, __VA_ARGS__)
#define shmem_min_reduce(...) FSP_BY_SECOND(RMA_DISTINCT, _min_reduce, __VA_ARGS__)
#define shmem_and_reduce(...) FSP_BY_SECOND(BITWISE_REDUCE_DISTINCT, _and_reduce, __VA_ARGS__)
#define shmem_or_reduce(...) FSP_BY_SECOND(BITWISE_REDUCE_DISTINCT, _or_reduce, __VA_ARGS__)
#define shmem_xor_reduce(...) FSP_BY_SECOND(BITWISE_REDUCE_DISTINCT, _xor_reduce, __VA_ARGS__)
#define shmem_sum_reduce(...) FSP_BY_SECOND(ARITHMETIC_DISTINCT, _sum_reduce, __VA_ARGS__)
#define shmem_prod_reduce(...) FSP_BY_SECOND(ARITHMETIC_DISTINCT, _prod_reduce, __VA_ARGS__)
#define shmem_sum_inscan(...) FSP_BY_SECOND(ARITHMETIC_DISTINCT, _sum_inscan, __VA_ARGS__)
#define shmem_sum_exscan(...) FSP_BY_SECOND(ARITHMETIC_DISTINCT, _sum_exscan, __VA_ARGS__)

/* Deprecated */
#define shmem_fetch(...) FSP_BY_FIRST(OLD_EXTENDED_AMO_TYPES, _fetch, __VA_ARGS__)
#define shmem_set(...) FSP_BY_FIRST(OLD_EXTENDED_AMO_TYPES, _set, __VA_ARGS__)
#define shmem_swap(...) FSP_BY_FIRST(OLD_EXTENDED_AMO_TYPES, _swap, __VA_ARGS__)
#define shmem_add(...) FSP_BY_FIRST(SIGNED_WORDS, _add, __VA_ARGS__)
#define shmem_fadd(...) FSP_BY_FIRST(SIGNED_WORDS, _fadd, __VA_ARGS__)
#define shmem_inc(...) FSP_BY_FIRST(SIGNED_WORDS, _inc, __VA_ARGS__)
#define shmem_finc(...) FSP_BY_FIRST(SIGNED_WORDS, _finc, __VA_ARGS__)
#define shmem_cswap(...) FSP_BY_FIRST(SIGNED_WORDS, _cswap, __VA_ARGS__)

#endif
