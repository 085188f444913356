/* This takes no lock, since a signal handler may close a descriptor. */
#include "image/files/loans.h"

#include <errno.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/compiler.h"
#include "base/os/io.h"
#include "base/os/listing.h"
#include "base/os/pid.h"
#include "base/sync.h"

#define NONE UINT32_MAX
#define ALL (UINT32_MAX - 1) /* the kernel holds each file as it lists them */

static _Atomic uint32_t on_loan = NONE;
static _Atomic pid_t process; /* the child of a fork has nobody to end the loan */
static FSP_THREAD_LOCAL bool is_borrower;

struct visitor {
    enum fsp_status (*visit)(void *context, int fd);
    void *context;
};

static void change_loan(uint32_t fd)
{
    on_loan = fd;
    fsp_futex_wake_all(&on_loan);
}

static enum fsp_status borrow(void *context, int fd)
{
    const struct visitor *visitor = context;
    change_loan((uint32_t)fd);
    const enum fsp_status status = visitor->visit(visitor->context, fd);
    on_loan = ALL;
    return status;
}

enum fsp_status fsp_loan_each(enum fsp_status (*visit)(void *context, int fd), void *context)
{
    process = fsp_kernel_pid();
    is_borrower = true;
    on_loan = ALL;
    const enum fsp_status status =
        fsp_each_number(FSP_DESCRIPTOR_FOLDER, borrow, &(struct visitor){visit, context});
    change_loan(NONE);
    is_borrower = false;
    return status;
}

static bool covers_any(uint32_t loan, unsigned first, unsigned last)
{
    return loan == ALL || (loan != NONE && first <= loan && loan <= last);
}

void fsp_loan_await(unsigned first, unsigned last)
{
    const int saved_errno = errno;
    for (uint32_t loan = on_loan;
         covers_any(loan, first, last) && !is_borrower && process == fsp_kernel_pid();
         loan = on_loan)
        fsp_futex_wait(&on_loan, loan, FSP_FOREVER);
    errno = saved_errno;
}
