/* The PMI-1 client. Requests and replies are lines of NAME=VALUE words, strictly in turn. */
#include "runtime/bootstrap.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sodium.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/settings.h"
#include "base/units.h"
#include "runtime/ending.h"

enum {
    LINE_SIZE = 1024,
    NAME_SIZE = 64,
    MOST_OWN_VALUES = 16,
};

struct line {
    char text[LINE_SIZE];
};

/* A job of one keeps its values here. */
struct own_value {
    char name[NAME_SIZE];
    size_t length;
    uint8_t bytes[FSP_BOOTSTRAP_VALUE_LIMIT];
};

struct fsp_launch fsp_launch = {.size = 1, .fd = -1};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool greeted;
static char store_name[256];
static uint32_t epoch;
static struct own_value own_values[MOST_OWN_VALUES];

static enum fsp_status read_count(char *const *environment, const char *name, uint32_t *count)
{
    const char *text = fsp_environment_get(environment, name);
    if (!text)
        return fsp_fail(FSP_INVALID, "the launcher set PMI_FD, but not %s", name);
    return fsp_parse_count(text, count) == FSP_OK
               ? FSP_OK
               : fsp_fail(FSP_INVALID, "%s: %s", name, fsp_reason());
}

static enum fsp_status read_launch(char *const *environment, struct fsp_launch *launch)
{
    uint32_t fd = 0;
    struct stat about;
    FSP_TRY(read_count(environment, "PMI_FD", &fd));
    FSP_TRY(read_count(environment, "PMI_RANK", &launch->rank));
    FSP_TRY(read_count(environment, "PMI_SIZE", &launch->size));
    if (launch->rank >= launch->size)
        return fsp_fail(FSP_INVALID, "PMI_RANK is %u, but PMI_SIZE only %u", launch->rank,
                        launch->size);
    if (fstat((int)fd, &about) != 0 || !S_ISSOCK(about.st_mode))
        return fsp_fail(FSP_INVALID,
                        "PMI_FD is %u, which is no socket: a script has closed it, or this "
                        "program was started by a rank; unset PMI_FD to run a job of one",
                        fd);
    launch->fd = (int)fd;
    launch->is_oshrun = fsp_environment_get(environment, "FSP_LAUNCHER") != NULL;
    if (read_count(environment, "MPI_LOCALNRANKS", &launch->ranks_on_host) != FSP_OK)
        launch->ranks_on_host = 0;
    return FSP_OK;
}

enum fsp_status fsp_bootstrap_find(char *const *environment)
{
    struct fsp_launch launch = {.size = 1, .ranks_on_host = 1, .fd = -1};
    if (fsp_environment_get(environment, "PMI_FD"))
        FSP_TRY(read_launch(environment, &launch));
    fsp_launch = launch;
    greeted = false;
    epoch = 0;
    return FSP_OK;
}

/* The launcher may have made the socket non-blocking. */
static bool may_repeat(ssize_t result, short events)
{
    if (result < 0 && errno == EAGAIN)
        poll(&(struct pollfd){.fd = fsp_launch.fd, .events = events}, 1, -1);
    return result < 0 && (errno == EINTR || errno == EAGAIN);
}

static bool send_line(struct line *line)
{
    size_t length = strnlen(line->text, sizeof line->text - 1);
    line->text[length++] = '\n';
    for (size_t done = 0; done < length;) {
        const ssize_t sent = send(fsp_launch.fd, line->text + done, length - done, MSG_NOSIGNAL);
        if (sent > 0)
            done += (size_t)sent;
        else if (!may_repeat(sent, POLLOUT))
            return false;
    }
    return true;
}

static bool receive_line(struct line *line)
{
    size_t length = 0;
    while (length == 0 || line->text[length - 1] != '\n') {
        const ssize_t got = recv(fsp_launch.fd, line->text + length, sizeof line->text - length, 0);
        if (got > 0)
            length += (size_t)got;
        else if (!may_repeat(got, POLLIN))
            return false;
    }
    line->text[length - 1] = '\0';
    return true;
}

/* The value of the word NAME=VALUE, or null. It ends at a space. */
static const char *find_word(const struct line *line, const char *name)
{
    const size_t length = strlen(name);
    for (const char *word = line->text; *word; word += strcspn(word, " ")) {
        word += strspn(word, " ");
        if (strncmp(word, name, length) == 0 && word[length] == '=')
            return word + length + 1;
    }
    return NULL;
}

static bool has_word(const struct line *line, const char *name, const char *value)
{
    const char *found = find_word(line, name);
    return found && strcspn(found, " ") == strlen(value) && !strncmp(found, value, strlen(value));
}

/* Some of Hydra's replies have no result code. */
FSP_PRINTF(2, 3) static struct line ask(const char *expected_reply, const char *format, ...)
{
    struct line line;
    va_list values;
    va_start(values, format);
    vsnprintf(line.text, sizeof line.text, format, values);
    va_end(values);

    pthread_mutex_lock(&lock);
    const bool answered = send_line(&line) && receive_line(&line);
    pthread_mutex_unlock(&lock);
    if (!answered)
        fsp_ending_follow_launcher();
    if (!has_word(&line, "cmd", expected_reply) ||
        (find_word(&line, "rc") && !has_word(&line, "rc", "0")))
        fsp_fatal("the launcher answered '%.200s' where '%s' was due", line.text, expected_reply);
    return line;
}

void fsp_bootstrap_connect(void)
{
    if (greeted || fsp_launch.fd < 0)
        return;
    fcntl(fsp_launch.fd, F_SETFD, FD_CLOEXEC);
    ask("response_to_init", "cmd=init pmi_version=1 pmi_subversion=1");
    greeted = true;
    const struct line reply = ask("my_kvsname", "cmd=get_my_kvsname");
    const char *name = find_word(&reply, "kvsname");
    if (!name)
        fsp_fatal("the launcher does not name the job: '%.200s'", reply.text);
    snprintf(store_name, sizeof store_name, "%.*s", (int)strcspn(name, " "), name);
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
    if (fsp_launch.fd < 0) {
        struct own_value *own = own_value(name);
        memcpy(own->bytes, value, length);
        own->length = length;
        return;
    }
    /* The leading letter keeps an empty value from being an empty word. */
    char digits[2 * FSP_BOOTSTRAP_VALUE_LIMIT + 1];
    ask("put_result", "cmd=put kvsname=%s key=%s-%u-%u value=x%s", store_name, name, epoch,
        fsp_launch.rank, sodium_bin2hex(digits, sizeof digits, value, length));
}

void fsp_bootstrap_barrier(void)
{
    if (fsp_launch.fd >= 0)
        ask("barrier_out", "cmd=barrier_in");
}

size_t fsp_bootstrap_get(uint32_t rank, const char *name, void *value, size_t capacity)
{
    if (fsp_launch.fd < 0) {
        const struct own_value *own = own_value(name);
        memcpy(value, own->bytes, FSP_MIN(own->length, capacity));
        return own->length;
    }
    const struct line reply =
        ask("get_result", "cmd=get kvsname=%s key=%s-%u-%u", store_name, name, epoch, rank);
    const char *text = find_word(&reply, "value");
    size_t length = 0;
    if (!text || *text++ != 'x' ||
        sodium_hex2bin(value, capacity, text, strcspn(text, " "), NULL, &length, NULL) != 0)
        fsp_fatal("the launcher has garbled rank %u's %s", rank, name);
    return length;
}

void fsp_bootstrap_next_epoch(void)
{
    epoch++;
}

void fsp_bootstrap_disconnect(bool for_good)
{
    if (!greeted || !(for_good || fsp_launch.is_oshrun))
        return;
    ask("finalize_ack", "cmd=finalize");
    greeted = false;
}

void fsp_bootstrap_abort(int status, const char *line)
{
    struct line request;
    const bool passes_line = line && fsp_launch.is_oshrun;
    if (line && !passes_line)
        fsp_log_line(line);
    if (!greeted && !fsp_launch.is_oshrun)
        return;
    snprintf(request.text, sizeof request.text, "cmd=abort exitcode=%d%s%s", status & 0xff,
             passes_line ? " message=" : "", passes_line ? line : "");
    send_line(&request);
}
