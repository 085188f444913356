/* The job's settings, parsed from FARSPAN_* variables as settings.def declares them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"

enum fsp_switch {
    FSP_SWITCH_AUTO,
    FSP_SWITCH_OFF,
    FSP_SWITCH_ON,
};

enum fsp_setting_type {
    FSP_SETTING_FLAG,
    FSP_SETTING_SWITCH,
    FSP_SETTING_COUNT,
    FSP_SETTING_SIZE,
    FSP_SETTING_DURATION,
    FSP_SETTING_INTERVAL, /* a duration, or FSP_AUTOMATIC */
    FSP_SETTING_TEXT,
};

#define FSP_AUTOMATIC INT64_C(-1)

#define FSP_FIELD_FLAG bool
#define FSP_FIELD_SWITCH enum fsp_switch
#define FSP_FIELD_COUNT uint32_t
#define FSP_FIELD_SIZE uint64_t
#define FSP_FIELD_DURATION int64_t
#define FSP_FIELD_INTERVAL int64_t
#define FSP_FIELD_TEXT const char *

struct fsp_settings {
#define SETTING(name, type, fallback, help) FSP_FIELD_##type name;
#include "base/settings.def"
#undef SETTING
};

struct fsp_setting {
    const char *name;
    enum fsp_setting_type type;
    const char *fallback;
    const char *help;
    size_t offset; /* in struct fsp_settings */
};

struct fsp_variable_name {
    char text[64];
};

extern FSP_HIDDEN struct fsp_settings fsp_settings;

/* Ends with an entry whose name is null. */
extern const struct fsp_setting fsp_setting_table[];

struct fsp_variable_name fsp_setting_variable(const struct fsp_setting *setting);

/* Parses one value into fsp_settings; empty text means the default. Text is kept, not copied. */
enum fsp_status fsp_setting_apply(const struct fsp_setting *setting, const char *text);

/* Sets all of fsp_settings from `environment`, which must outlive them. Does not allocate. */
enum fsp_status fsp_settings_load(char *const *environment);

/* Warns of each FARSPAN_* variable that is no setting, with the nearest one that is. */
void fsp_settings_warn_of_unknown(char *const *environment);

/* The same check of one NAME=VALUE. */
enum fsp_status fsp_settings_check_name(const char *entry);

/* getenv, in any environment: a restarted rank has a new one that its program does not see. */
const char *fsp_environment_get(char *const *environment, const char *name);
