/* Reads the settings from an environment. */
#include "base/settings.h"

#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/text/spelling.h"
#include "base/text/units.h"

#define PREFIX "FARSPAN_"

struct fsp_settings fsp_settings;

const struct fsp_setting fsp_setting_table[] = {
#define SETTING(name, type, fallback, help) \
    {#name, FSP_SETTING_##type, fallback, help, offsetof(struct fsp_settings, name)},
#include "base/settings.def"
#undef SETTING
    {0},
};

const char *fsp_environment_get(char *const *environment, const char *name)
{
    const size_t length = strlen(name);
    for (; environment && *environment; environment++)
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
            return *environment + length + 1;
    return NULL;
}

struct fsp_variable_name fsp_setting_variable(const struct fsp_setting *setting)
{
    struct fsp_variable_name name;
    snprintf(name.text, sizeof name.text, PREFIX "%s", setting->name);
    for (char *at = name.text; *at; at++)
        if (*at >= 'a' && *at <= 'z')
            *at = (char)(*at - 'a' + 'A');
    return name;
}

static enum fsp_status parse_switch(const char *text, enum fsp_switch *value)
{
    bool on;
    if (fsp_text_is(text, "auto"))
        *value = FSP_SWITCH_AUTO;
    else if (fsp_parse_flag(text, &on) == FSP_OK)
        *value = on ? FSP_SWITCH_ON : FSP_SWITCH_OFF;
    else
        return fsp_fail(FSP_INVALID, "'%s' is not auto, on or off", text);
    return FSP_OK;
}

static enum fsp_status parse_interval(const char *text, int64_t *value)
{
    if (fsp_text_is(text, "auto"))
        *value = FSP_AUTOMATIC;
    else if (fsp_parse_duration(text, value) != FSP_OK)
        return fsp_fail(FSP_INVALID, "%s, or give auto", fsp_reason());
    return FSP_OK;
}

enum fsp_status fsp_setting_apply(const struct fsp_setting *setting, const char *text)
{
    void *field = (char *)&fsp_settings + setting->offset;
    if (!*text)
        text = setting->fallback;
    const char *number = *text ? text : "0";
    switch (setting->type) {
    case FSP_SETTING_FLAG:
        return fsp_parse_flag(number, field);
    case FSP_SETTING_SWITCH:
        return parse_switch(number, field);
    case FSP_SETTING_COUNT:
        return fsp_parse_count(number, field);
    case FSP_SETTING_SIZE:
        return fsp_parse_size(number, field);
    case FSP_SETTING_DURATION:
        return fsp_parse_duration(number, field);
    case FSP_SETTING_INTERVAL:
        return parse_interval(number, field);
    case FSP_SETTING_TEXT:
        *(const char **)field = *text ? text : NULL;
        break;
    }
    return FSP_OK;
}

enum fsp_status fsp_settings_load(char *const *environment)
{
    for (const struct fsp_setting *setting = fsp_setting_table; setting->name; setting++) {
        const struct fsp_variable_name variable = fsp_setting_variable(setting);
        const char *text = fsp_environment_get(environment, variable.text);
        if (fsp_setting_apply(setting, text ? text : "") != FSP_OK)
            return fsp_fail(FSP_INVALID, "%s: %s", variable.text, fsp_reason());
    }
    return FSP_OK;
}

static struct fsp_variable_name nearest_variable(const char *typed, size_t length)
{
    struct fsp_variable_name nearest = {""};
    size_t least = SIZE_MAX;
    for (const struct fsp_setting *setting = fsp_setting_table; setting->name; setting++) {
        const struct fsp_variable_name variable = fsp_setting_variable(setting);
        const size_t distance = fsp_edit_distance(typed, length, variable.text);
        if (distance < least) {
            least = distance;
            nearest = variable;
        }
    }
    return nearest;
}

enum fsp_status fsp_settings_check_name(const char *entry)
{
    if (strncmp(entry, PREFIX, strlen(PREFIX)) != 0)
        return FSP_OK;
    const size_t length = strcspn(entry, "=");
    const struct fsp_variable_name nearest = nearest_variable(entry, length);
    if (strlen(nearest.text) == length && strncmp(entry, nearest.text, length) == 0)
        return FSP_OK;
    return fsp_fail(FSP_INVALID, "%.*s is not a setting; did you mean %s?", (int)length, entry,
                    nearest.text);
}

void fsp_settings_warn_of_unknown(char *const *environment)
{
    for (; environment && *environment; environment++)
        if (fsp_settings_check_name(*environment) != FSP_OK)
            fsp_log("warning: %s", fsp_reason());
}
