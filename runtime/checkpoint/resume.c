/* Every rank looks at the folder for itself. They see the same, since no checkpoint can appear
 * until all of them have started. */
#include "runtime/checkpoint/resume.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/settings.h"
#include "runtime/bootstrap.h"
#include "runtime/checkpoint/restart.h"
#include "runtime/checkpoint/setup.h"

/* Beside this library, wherever the install has been copied to; else where it was configured. */
static void find_restorer(struct fsp_path *path)
{
    Dl_info library;
    const char *slash =
        dladdr((void *)find_restorer, &library) ? strrchr(library.dli_fname, '/') : NULL;
    if (slash)
        snprintf(path->text, sizeof path->text, "%.*s/../libexec/farspan/restorer",
                 (int)(slash - library.dli_fname), library.dli_fname);
    if (!slash || access(path->text, X_OK) != 0)
        snprintf(path->text, sizeof path->text, "%s/restorer", CONFIGURED_RESTORER_DIR);
}

/* A process that no launcher started may be no job at all, as with --help, and is refused only when
 * it starts one. */
static void refuse_new_job(const char *folder)
{
    if (!fsp_bootstrap_is_rank(environ) || fsp_bootstrap_find(environ) != FSP_OK)
        return;
    fsp_bootstrap_connect();
    const struct fsp_tally refusal = fsp_tally_of(fsp_checkpoint_require_unused(folder), 0);
    fsp_checkpoint_require(&refusal, NULL);
}

void fsp_resume_if_asked(void)
{
    /* A bad setting is met again, and reported, at the job's start. */
    struct fsp_path folder;
    if (!getenv(FSP_FOLDER_VARIABLE) || fsp_settings_load(environ) != FSP_OK ||
        !fsp_settings.checkpoint_dir ||
        fsp_folder_resolve(fsp_settings.checkpoint_dir, &folder) != FSP_OK)
        return;
    setenv(FSP_FOLDER_VARIABLE, folder.text, 1); /* the program may change directory */
    unsetenv("FARSPAN_RESUME");                  /* it is not meant for the program's children */
    if (!fsp_folder_newest(folder.text, FSP_ANY_SEQUENCE))
        return;
    if (!fsp_settings.resume) {
        refuse_new_job(folder.text);
        return;
    }
    struct fsp_path restorer;
    find_restorer(&restorer);
    fsp_restart_rank(folder.text, restorer.text);
}
