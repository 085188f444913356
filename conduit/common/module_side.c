/* Linked into every module: its entry point, and base/'s reporting, passed on to the library. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "conduit/common/module.h"

static const struct fsp_module_services *library;

__attribute__((visibility("default"))) fsp_module_entry fsp_module_enter;

const struct fsp_module *fsp_module_enter(uint32_t version, const char *settings_layout,
                                          const struct fsp_module_services *services)
{
    if (version != FSP_MODULE_VERSION || strcmp(settings_layout, fsp_settings_layout()) != 0)
        return NULL;
    library = services;
    return &fsp_this_module;
}

const struct fsp_settings *fsp_module_settings(void)
{
    return library->settings;
}

#define FORMAT_INTO(text, format)                     \
    do {                                              \
        const int saved_errno = errno;                \
        va_list values;                               \
        va_start(values, format);                     \
        vsnprintf(text, sizeof text, format, values); \
        va_end(values);                               \
        errno = saved_errno;                          \
    } while (0)

enum fsp_status fsp_fail(enum fsp_status status, const char *format, ...)
{
    char text[FSP_REASON_SIZE];
    FORMAT_INTO(text, format);
    return library->fail(status, text);
}

const char *fsp_reason(void)
{
    return library->reason();
}

void fsp_log(const char *format, ...)
{
    char text[FSP_LOG_LINE_SIZE];
    FORMAT_INTO(text, format);
    library->log(text);
}

void fsp_fatal(const char *format, ...)
{
    char text[FSP_LOG_LINE_SIZE];
    FORMAT_INTO(text, format);
    library->fatal(text);
    abort();
}
