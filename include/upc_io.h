/* Parallel I/O (UPC 1.3 Optional Library). Its files are ordinary ones. */
#ifndef UPC_IO_H
#define UPC_IO_H

#include "upc.h"

typedef long upc_off_t;

#ifdef __UPC__
typedef shared struct upc_file upc_file_t;
#endif

typedef struct upc_hint {
    const char *key;
    const char *value;
} upc_hint_t;

typedef struct upc_local_memvec {
    void *baseaddr;
    size_t len;
} upc_local_memvec_t;

typedef struct upc_shared_memvec {
    FARSPAN_POINTER_TO(shared void) baseaddr;
    size_t blocksize;
    size_t len;
} upc_shared_memvec_t;

typedef struct upc_filevec {
    upc_off_t offset;
    size_t len;
} upc_filevec_t;

#define UPC_RDONLY 0x001
#define UPC_WRONLY 0x002
#define UPC_RDWR 0x004
#define UPC_INDIVIDUAL_FP 0x008
#define UPC_COMMON_FP 0x010
#define UPC_APPEND 0x020
#define UPC_CREATE 0x040
#define UPC_EXCL 0x080
#define UPC_STRONG_CA 0x100
#define UPC_TRUNC 0x200
#define UPC_DELETE_ON_CLOSE 0x400

#define UPC_SEEK_SET 0
#define UPC_SEEK_CUR 1
#define UPC_SEEK_END 2

#define UPC_GET_CA_SEMANTICS 1
#define UPC_SET_WEAK_CA_SEMANTICS 2
#define UPC_SET_STRONG_CA_SEMANTICS 3
#define UPC_GET_FP 4
#define UPC_SET_COMMON_FP 5
#define UPC_SET_INDIVIDUAL_FP 6
#define UPC_GET_FL 7
#define UPC_GET_FN 8
#define UPC_GET_HINTS 9
#define UPC_SET_HINT 10
#define UPC_ASYNC_OUTSTANDING 11

#define FARSPAN_UPC_FILE FARSPAN_POINTER_TO(upc_file_t)

/* Reading and writing, each blocking and asynchronous. The parameters lie between fd and flags. */
#define FARSPAN_UPC_TRANSFERS(form, parameters)                                 \
    upc_off_t upc_all_fread##form(FARSPAN_UPC_FILE, parameters, upc_flag_t);    \
    upc_off_t upc_all_fwrite##form(FARSPAN_UPC_FILE, parameters, upc_flag_t);   \
    void upc_all_fread##form##_async(FARSPAN_UPC_FILE, parameters, upc_flag_t); \
    void upc_all_fwrite##form##_async(FARSPAN_UPC_FILE, parameters, upc_flag_t)

#define FARSPAN_UPC_LOCAL void * /* buffer */, size_t /* size */, size_t /* nmemb */
#define FARSPAN_UPC_SHARED \
    FARSPAN_POINTER_TO(shared void), size_t /* blocksize */, size_t /* size */, size_t /* nmemb */
#define FARSPAN_UPC_LIST_LOCAL size_t, const upc_local_memvec_t *, size_t, const upc_filevec_t *
#define FARSPAN_UPC_LIST_SHARED size_t, const upc_shared_memvec_t *, size_t, const upc_filevec_t *

#pragma GCC visibility push(default)

FARSPAN_UPC_FILE upc_all_fopen(const char * /* fname */, int /* flags */, size_t /* numhints */,
                               const upc_hint_t *);
int upc_all_fclose(FARSPAN_UPC_FILE);
int upc_all_fsync(FARSPAN_UPC_FILE);
upc_off_t upc_all_fseek(FARSPAN_UPC_FILE, upc_off_t /* offset */, int /* origin */);
int upc_all_fset_size(FARSPAN_UPC_FILE, upc_off_t);
upc_off_t upc_all_fget_size(FARSPAN_UPC_FILE);
int upc_all_fpreallocate(FARSPAN_UPC_FILE, upc_off_t);
int upc_all_fcntl(FARSPAN_UPC_FILE, int /* cmd */, void * /* arg */);

FARSPAN_UPC_TRANSFERS(_local, FARSPAN_UPC_LOCAL);
FARSPAN_UPC_TRANSFERS(_shared, FARSPAN_UPC_SHARED);
FARSPAN_UPC_TRANSFERS(_list_local, FARSPAN_UPC_LIST_LOCAL);
FARSPAN_UPC_TRANSFERS(_list_shared, FARSPAN_UPC_LIST_SHARED);

upc_off_t upc_all_fwait_async(FARSPAN_UPC_FILE);
upc_off_t upc_all_ftest_async(FARSPAN_UPC_FILE, int * /* flag */);

#pragma GCC visibility pop

#endif
