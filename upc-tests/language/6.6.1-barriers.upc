/* upc_barrier, upc_notify and upc_wait (6.6.1). */
#include "check.h"

shared int slots[THREADS];

static void a_barrier_completes_relaxed_writes(void)
{
    for (int round = 1; round <= 100; round++) {
        slots[NEXT_THREAD] = round;
        upc_barrier round;
        CHECK(slots[MYTHREAD] == round && slots[PREVIOUS_THREAD] == round);
        upc_barrier;
    }
}

/* No thread gets to its upc_wait before its neighbour has left upc_notify. */
static void notify_does_not_wait(void)
{
    static strict shared int has_notified[THREADS];
    while (MYTHREAD > 0 && !has_notified[MYTHREAD - 1])
        continue;
    slots[MYTHREAD] = -1;
    upc_notify;
    has_notified[MYTHREAD] = 1;
    upc_wait;
    CHECK(slots[NEXT_THREAD] == -1);
}

static void a_missing_value_matches_any(void)
{
    if (MYTHREAD % 2)
        upc_barrier;
    else
        upc_barrier 7;
    if (MYTHREAD == 0) {
        upc_barrier -1;
    } else {
        upc_notify;
        upc_wait(-1);
    }
    upc_notify;
    upc_wait MYTHREAD;
}

static void the_value_is_converted_and_evaluated_once(void)
{
    int count = 0;
    upc_barrier count++;
    upc_notify 3.0 + 0.1 * (MYTHREAD % 2);
    upc_wait(char) 3;
    upc_barrier slots[0], slots[MYTHREAD];
    CHECK(count == 1);
}

int main(void)
{
    RUN(a_barrier_completes_relaxed_writes);
    RUN(notify_does_not_wait);
    RUN(a_missing_value_matches_any);
    RUN(the_value_is_converted_and_evaluated_once);
    return passed();
}
