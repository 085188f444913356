/* A rank's conversation with oshrun, with its agent, or with another launcher that serves PMI-1. */
#include "runtime/bootstrap/bootstrap.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/assert.h"
#include "base/log.h"
#include "runtime/bootstrap/launchers.h"
#include "runtime/bootstrap/pmi_client.h"
#include "runtime/control/abort.h"
#include "runtime/own_descriptors.h"

enum {
    NAME_SIZE = 64,
    MOST_OWN_VALUES = 16,
};

/* A job of one keeps its values here. */
struct own_value {
    char name[NAME_SIZE];
    size_t length;
    uint8_t bytes[FSP_BOOTSTRAP_VALUE_LIMIT];
};

static char store_name[256];
static uint32_t epoch;
static bool epoch_is_new; /* no barrier has been passed in it */
static struct own_value own_values[MOST_OWN_VALUES];

bool fsp_bootstrap_is_rank(char *const *environment)
{
    return fsp_launchers_started_a_rank(environment);
}

enum fsp_status fsp_bootstrap_find(char *const *environment)
{
    struct fsp_launch launch;
    FSP_TRY(fsp_launchers_find(environment, &launch));
    fsp_launch = launch;
    fsp_own_descriptor_register(&fsp_launch.fd);
    fsp_launcher_is_greeted = false;
    epoch = 0;
    return FSP_OK;
}

static void export_number(const char *name, uint32_t number)
{
    char text[16];
    snprintf(text, sizeof text, "%u", number);
    setenv(name, text, 1);
}

void fsp_bootstrap_export(void)
{
    if (fsp_launch.fd < 0)
        return;
    fcntl(fsp_launch.fd, F_SETFD, 0);
    export_number("PMI_FD", (uint32_t)fsp_launch.fd);
    unsetenv(FSP_OWN_FD_VARIABLE);
    if (!fsp_launch.has_agent)
        return;
    setenv("FSP_LAUNCHER", "agent", 1);
    if (fsp_launch.serves_pmix)
        setenv(FSP_PMIX_AGENT_VARIABLE, "1", 1);
    export_number("PMI_RANK", fsp_launch.rank);
    export_number("PMI_SIZE", fsp_launch.size);
    export_number("MPI_LOCALNRANKS", fsp_launch.ranks_on_host);
}

static struct fsp_pmi_line ask(const char *reply_command, struct fsp_pmi_line line)
{
    const enum fsp_status status = fsp_launcher_ask(&line, reply_command);
    if (status == FSP_FAILED)
        fsp_abort_follow_launcher();
    if (status != FSP_OK)
        fsp_fatal("%s", fsp_reason());
    return line;
}

void fsp_bootstrap_connect(void)
{
    if (fsp_launcher_is_greeted || fsp_launch.fd < 0)
        return;
    fcntl(fsp_launch.fd, F_SETFD, FD_CLOEXEC);
    ask("response_to_init", fsp_pmi_format("cmd=init pmi_version=1 pmi_subversion=1"));
    fsp_launcher_is_greeted = true;
    const struct fsp_pmi_line reply = ask("my_kvsname", fsp_pmi_format("cmd=get_my_kvsname"));
    if (fsp_pmi_copy_word(&reply, "kvsname", store_name, sizeof store_name) != FSP_OK)
        fsp_fatal("%s", fsp_reason());
}

static struct own_value *own_value(const char *name)
{
    for (struct own_value *value = own_values; value < own_values + MOST_OWN_VALUES; value++)
        if (!value->name[0] || strcmp(value->name, name) == 0) {
            snprintf(value->name, sizeof value->name, "%s", name);
            return value;
        }
    fsp_fatal("the bootstrap has no room for '%s'", name);
}

void fsp_bootstrap_put(const char *name, const void *value, size_t length)
{
    FSP_ASSERT(length <= FSP_BOOTSTRAP_VALUE_LIMIT);
    if (fsp_launch.fd < 0) {
        struct own_value *own = own_value(name);
        memcpy(own->bytes, value, length);
        own->length = length;
        return;
    }
    /* The leading letter keeps an empty value from being an empty word. */
    char digits[2 * FSP_BOOTSTRAP_VALUE_LIMIT + 1];
    ask("put_result",
        fsp_pmi_format("cmd=put kvsname=%s key=" FSP_PMI_KEY_PREFIX "%s-%u-%u value=x%s",
                       store_name, name, epoch, fsp_launch.rank,
                       sodium_bin2hex(digits, sizeof digits, value, length)));
}

static struct fsp_pmi_line pass_barrier(const char *words)
{
    const bool tells = epoch_is_new && fsp_launcher_is_ours();
    epoch_is_new = false;
    return ask("barrier_out",
               fsp_pmi_format("cmd=barrier_in%s%s", tells ? " epoch=new" : "", words));
}

void fsp_bootstrap_barrier(void)
{
    if (fsp_launch.fd >= 0)
        pass_barrier("");
}

size_t fsp_bootstrap_tally(uint64_t *sum, void *note, size_t length, size_t capacity)
{
    FSP_ASSERT(fsp_launcher_is_ours() && length <= FSP_BOOTSTRAP_VALUE_LIMIT);
    char digits[2 * FSP_BOOTSTRAP_VALUE_LIMIT + 1];
    sodium_bin2hex(digits, sizeof digits, note, length);
    const struct fsp_pmi_line reply =
        pass_barrier(fsp_pmi_format(" sum=%" PRIu64 " note=%s", *sum, digits).text);
    const char *text = fsp_pmi_find_word(&reply, "sum");
    *sum = text ? strtoull(text, NULL, 10) : 0;
    text = fsp_pmi_find_word(&reply, "note") ?: "";
    if (sodium_hex2bin(note, capacity, text, strcspn(text, " "), NULL, &length, NULL) != 0)
        fsp_fatal("the launcher has garbled a vote");
    return length;
}

size_t fsp_bootstrap_get(uint32_t rank, const char *name, void *value, size_t capacity)
{
    if (fsp_launch.fd < 0) {
        const struct own_value *own = own_value(name);
        memcpy(value, own->bytes, FSP_MIN(own->length, capacity));
        return own->length;
    }
    const struct fsp_pmi_line reply =
        ask("get_result", fsp_pmi_format("cmd=get kvsname=%s key=" FSP_PMI_KEY_PREFIX "%s-%u-%u",
                                         store_name, name, epoch, rank));
    const char *text = fsp_pmi_find_word(&reply, "value");
    size_t length = 0;
    if (!text || *text++ != 'x' ||
        sodium_hex2bin(value, capacity, text, strcspn(text, " "), NULL, &length, NULL) != 0)
        fsp_fatal("the launcher has garbled rank %u's %s", rank, name);
    return length;
}

void fsp_bootstrap_suspend_timeout(bool suspended)
{
    if (fsp_launcher_is_ours())
        ask("timeout_result", fsp_pmi_format("cmd=%s_timeout", suspended ? "suspend" : "resume"));
}

enum fsp_status fsp_bootstrap_ask_about_output(struct fsp_pmi_line request, bool *was_cut)
{
    const struct fsp_pmi_line reply = ask("output_result", request);
    const char *failure = fsp_pmi_find_word(&reply, "message");
    *was_cut = !failure && fsp_pmi_find_word(&reply, "cut");
    return failure ? fsp_fail(FSP_FAILED, "%s", failure) : FSP_OK;
}

void fsp_bootstrap_next_epoch(void)
{
    epoch++;
    epoch_is_new = true;
}

void fsp_bootstrap_disconnect(bool for_good)
{
    if (for_good && fsp_launch.has_agent) {
        ask("finalize_ack", fsp_pmi_format("cmd=finalize last=1"));
        fsp_launch.has_agent = fsp_launcher_is_greeted = false;
    } else if (fsp_launcher_is_greeted && (for_good || fsp_launcher_is_ours())) {
        ask("finalize_ack", fsp_pmi_format("cmd=finalize"));
        fsp_launcher_is_greeted = false;
    }
}

void fsp_bootstrap_fail_last(int status)
{
    ask("finalize_ack", fsp_pmi_format("cmd=finalize last=1 exitcode=%d", status));
    fsp_launch.has_agent = fsp_launcher_is_greeted = false;
    fsp_bootstrap_outlast_others();
}

void fsp_bootstrap_report_stop(void)
{
    if (fsp_launcher_is_ours())
        ask("finalize_ack", fsp_pmi_format("cmd=finalize last=1 stopped=1"));
    else
        fsp_bootstrap_disconnect(true);
}
