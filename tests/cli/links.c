/* Whom the self-test blames, given the figures of each link. */
#include <criterion/criterion.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "cli/selftest/links.h"

enum {
    HOSTS = 3,
    LINKS = HOSTS * (HOSTS - 1),
};

static struct fsp_link_figures links[LINKS];
static char failures[LINKS][200];
static size_t failure_count;

void fsp_report_add(struct fsp_report *report, const char *subject, enum fsp_grade grade,
                    const char *format, ...)
{
    (void)report, (void)subject;
    va_list values;
    va_start(values, format);
    if (grade == FSP_GRADE_FAILED)
        vsnprintf(failures[failure_count++], sizeof *failures, format, values);
    va_end(values);
}

static struct fsp_link_figures *link_between(uint32_t from, uint32_t to)
{
    return &links[from * (HOSTS - 1) + to - (to > from)];
}

static void make_links(void)
{
    for (uint32_t from = 0; from < HOSTS; from++)
        for (uint32_t to = 0; to < HOSTS; to++) {
            if (from == to)
                continue;
            struct fsp_link_figures *link = link_between(from, to);
            *link = (struct fsp_link_figures){
                {.rank = from}, {.rank = to}, "iwarp", 20000, .bandwidth = 1000000000};
            snprintf(link->from.host, sizeof link->from.host, "node%u", from);
            snprintf(link->to.host, sizeof link->to.host, "node%u", to);
        }
}

static void assert_blames(const char *const *beginnings, size_t count)
{
    fsp_links_judge(NULL, "iwarp", links, LINKS);
    cr_assert_eq(failure_count, count);
    for (size_t i = 0; i < count; i++)
        cr_assert(strncmp(failures[i], beginnings[i], strlen(beginnings[i])) == 0, "%s",
                  failures[i]);
}

TestSuite(links, .init = make_links);

Test(links, one_slow_host_does_not_hide_another)
{
    link_between(0, 1)->latency = link_between(0, 2)->latency = 500000;
    link_between(2, 0)->bandwidth = link_between(2, 1)->bandwidth = 1000000;
    assert_blames((const char *[]){"host node0 is slow to send", "host node2 is slow to send"}, 2);
}

Test(links, a_slow_receiver_is_named_once)
{
    link_between(0, 1)->bandwidth = link_between(2, 1)->bandwidth = 1000000;
    assert_blames((const char *[]){"host node1 is slow to receive"}, 1);
}

Test(links, one_slow_link_is_no_hosts_fault)
{
    link_between(2, 1)->latency = 500000;
    assert_blames((const char *[]){"from node2 to node1 is slow"}, 1);
}
