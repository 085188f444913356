/* A link is slow only beside the others: what a network should manage, nobody has told us. */
#include "cli/selftest/links.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"

enum {
    SLOW_FACTOR = 4,
    FEWEST_COMPARED = 3,
    LOSSY_ONE_IN = 200,
    FEWEST_LOST = 8,
    MOST_NAMED = 6,
};

enum verdict {
    FINE,
    SLOW,
    NEAR_A_SLOW_HOST, /* slow, and needs no line of its own, though its sender may be slow too */
    BLAMED,
};

struct survey {
    struct fsp_report *report;
    const char *subject;
    const struct fsp_link_figures *links;
    size_t count;
    enum verdict *verdicts; /* by link */
    uint64_t good_latency;
    uint64_t good_bandwidth;
};

static int by_value(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left;
    const uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* `field` is an offset in struct fsp_link_figures. */
static uint64_t percentile(const struct survey *survey, size_t field, size_t percent)
{
    uint64_t *values = fsp_allocate_zeroed(survey->count, sizeof *values);
    for (size_t i = 0; i < survey->count; i++)
        values[i] = *(const uint64_t *)((const char *)&survey->links[i] + field);
    qsort(values, survey->count, sizeof *values, by_value);
    const uint64_t value = values[((survey->count - 1) * percent + 50) / 100];
    free(values);
    return value;
}

#define PERCENTILE(survey, field, percent) \
    percentile(survey, offsetof(struct fsp_link_figures, field), percent)

struct figures_text {
    char text[64];
};

static struct figures_text describe(uint64_t latency, uint64_t bandwidth)
{
    struct figures_text words;
    snprintf(words.text, sizeof words.text, "%.2f us, %.0f MB/s", (double)latency / 1e3,
             (double)bandwidth / 1e6);
    return words;
}

static void report_typical(const struct survey *survey)
{
    const uint64_t bandwidth = PERCENTILE(survey, bandwidth, 50);
    const uint64_t rate = PERCENTILE(survey, port_rate, 50);
    char port[64] = "";
    if (rate > 0)
        snprintf(port, sizeof port, ", %.0f%% of the port's %g Gb/s",
                 100 * (double)bandwidth / (double)rate, (double)rate * 8 / 1e9);
    fsp_report_add(survey->report, survey->subject, FSP_GRADE_OK, "data intact; %s%s",
                   describe(PERCENTILE(survey, latency, 50), bandwidth).text, port);
}

/* A host is to blame if every link from it is slow, or every link to it. */
static void blame_host(const struct survey *survey, const struct fsp_link_figures *link,
                       bool as_sender)
{
    const struct fsp_link_end *end = as_sender ? &link->from : &link->to;
    size_t links = 0, slow = 0;
    for (size_t i = 0; i < survey->count; i++) {
        const struct fsp_link_figures *other = &survey->links[i];
        const bool is_its = (as_sender ? other->from.rank : other->to.rank) == end->rank;
        links += is_its;
        slow += is_its && survey->verdicts[i] != FINE;
    }
    if (links < 2 || slow < links)
        return;
    fsp_report_add(survey->report, survey->subject, FSP_GRADE_FAILED,
                   "host %s is slow to %s: %s, where others have %s", end->host,
                   as_sender ? "send" : "receive", describe(link->latency, link->bandwidth).text,
                   describe(survey->good_latency, survey->good_bandwidth).text);
    for (size_t i = 0; i < survey->count; i++) {
        enum verdict *verdict = &survey->verdicts[i];
        if (*verdict != FINE && survey->links[i].from.rank == end->rank)
            *verdict = BLAMED;
        else if (*verdict == SLOW && survey->links[i].to.rank == end->rank)
            *verdict = NEAR_A_SLOW_HOST;
    }
}

static void report_slow(struct survey *survey)
{
    survey->good_latency = PERCENTILE(survey, latency, 20);
    survey->good_bandwidth = PERCENTILE(survey, bandwidth, 80);
    for (size_t i = 0; i < survey->count; i++)
        if (survey->links[i].latency > SLOW_FACTOR * survey->good_latency ||
            survey->links[i].bandwidth < survey->good_bandwidth / SLOW_FACTOR)
            survey->verdicts[i] = SLOW;
    for (size_t i = 0; i < survey->count; i++)
        if (survey->verdicts[i] == SLOW || survey->verdicts[i] == NEAR_A_SLOW_HOST)
            blame_host(survey, &survey->links[i], true);
    for (size_t i = 0; i < survey->count; i++)
        if (survey->verdicts[i] == SLOW)
            blame_host(survey, &survey->links[i], false);
    for (size_t i = 0, named = 0; i < survey->count && named < MOST_NAMED; i++) {
        const struct fsp_link_figures *link = &survey->links[i];
        if (survey->verdicts[i] != SLOW)
            continue;
        named++;
        fsp_report_add(survey->report, survey->subject, FSP_GRADE_FAILED,
                       "from %s to %s is slow: %s, where others have %s", link->from.host,
                       link->to.host, describe(link->latency, link->bandwidth).text,
                       describe(survey->good_latency, survey->good_bandwidth).text);
    }
}

static void report_lossy(const struct survey *survey)
{
    for (size_t i = 0, named = 0; i < survey->count && named < MOST_NAMED; i++) {
        const struct fsp_link_figures *link = &survey->links[i];
        if (link->lost_packets < FEWEST_LOST || link->lost_packets * LOSSY_ONE_IN < link->packets)
            continue;
        named++;
        fsp_report_add(survey->report, survey->subject, FSP_GRADE_FAILED,
                       "from %s to %s, %.1f%% of the packets are lost; check the cables, the MTU "
                       "and the flow control",
                       link->from.host, link->to.host,
                       100 * (double)link->lost_packets /
                           (double)FSP_MAX(link->packets, link->lost_packets));
    }
}

void fsp_links_judge(struct fsp_report *report, const char *subject,
                     const struct fsp_link_figures *links, size_t count)
{
    struct survey survey = {report, subject, links, count,
                            .verdicts = fsp_allocate_zeroed(count, sizeof(enum verdict))};
    report_typical(&survey);
    if (count >= FEWEST_COMPARED)
        report_slow(&survey);
    report_lossy(&survey);
    free(survey.verdicts);
}
