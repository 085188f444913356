/* This takes no lock, since a signal handler may close a descriptor. */
#include "image/files/loans.h"

#include <sched.h>
#include <stdatomic.h>

#include "base/compiler.h"
#include "base/os/io.h"
#include "base/os/listing.h"
#include "base/os/pid.h"

enum {
    NONE = -1,
    ALL = -2, /* the kernel holds each file as it lists them */
};

static _Atomic int on_loan = NONE;
static _Atomic pid_t process; /* the child of a fork has nobody to end the loan */
static FSP_THREAD_LOCAL bool is_borrower;

struct visitor {
    enum fsp_status (*visit)(void *context, int fd);
    void *context;
};

static enum fsp_status borrow(void *context, int fd)
{
    const struct visitor *visitor = context;
    on_loan = fd;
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
    on_loan = NONE;
    is_borrower = false;
    return status;
}

static bool is_any_on_loan(unsigned first, unsigned last)
{
    const int fd = on_loan;
    return fd == ALL || (fd != NONE && first <= (unsigned)fd && (unsigned)fd <= last);
}

void fsp_loan_await(unsigned first, unsigned last)
{
    while (is_any_on_loan(first, last) && !is_borrower && process == fsp_kernel_pid())
        sched_yield();
}
