/* Modules: conduits whose libraries are loaded only while they are open, so that a job that does
 * not use them pays nothing, and a checkpoint holds none of their state.
 *
 * A module is `farspan-NAME.so` in the library's `farspan` folder. It links to nothing of the
 * library: it has its own copy of conduit/common, and borrows the rest through module_side.c. */
#pragma once

#include "conduit/conduit.h"

/* A restored rank runs old code and loads today's module. Raise this whenever anything in this file
 * or in conduit.h changes its layout or meaning. The settings' layout is compared by itself. */
#define FSP_MODULE_VERSION 1

struct fsp_module_services {
    const struct fsp_settings *settings;
    enum fsp_status (*fail)(enum fsp_status status, const char *reason);
    const char *(*reason)(void);
    void (*log)(const char *text);
    void (*fatal)(const char *text);
};

struct fsp_module {
    const struct fsp_conduit_ops *conduits[4]; /* ends with a null */
    /* Optional. Lets go of what the module's libraries keep, just before it is unloaded. */
    void (*unloading)(void);
};

/* A module's only export. Returns null unless it was built for this version and these settings. */
typedef const struct fsp_module *fsp_module_entry(uint32_t version, const char *settings_layout,
                                                  const struct fsp_module_services *services);

static inline const char *fsp_settings_layout(void)
{
    return
#define SETTING(name, type, fallback, help) #type " " #name ";"
#include "base/settings.def"
#undef SETTING
        ;
}

/* In a module: the settings, for a `probe`, which has no host to ask. */
const struct fsp_settings *fsp_module_settings(void);

/* Each module defines this. */
extern FSP_HIDDEN const struct fsp_module fsp_this_module;
