/* Fills a description that nobody reads, and goes on after each refusal. */
#include "image/save/survey.h"

#include <sys/mman.h>

#include "base/os/io.h"
#include "base/os/listing.h"
#include "image/files/files.h"
#include "image/files/loans.h"
#include "image/files/locks.h"
#include "image/image.h"
#include "image/process/process.h"
#include "image/process/timers.h"
#include "image/save/regions.h"
#include "image/save/save.h"
#include "image/threads/thread_ids.h"
#include "image/threads/threads.h"

struct survey {
    const struct fsp_surveyor *surveyor;
    struct fsp_description *description;
    bool has_children;
};

/* Any other failure means that the thing went away while it was looked at. */
static enum fsp_status judge(const struct survey *survey, enum fsp_status status)
{
    if (status == FSP_UNSUPPORTED)
        survey->surveyor->found(survey->surveyor->context, false);
    return FSP_OK;
}

static enum fsp_status survey_descriptor(void *context, int fd)
{
    const struct survey *survey = context;
    if (fsp_save_owns_descriptor(fd) ||
        survey->surveyor->spares_descriptor(survey->surveyor->context, fd))
        return FSP_OK;
    struct stat status;
    const bool is_pipe = fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode);
    if (fsp_files_survey(survey->description, fd) == FSP_UNSUPPORTED)
        survey->surveyor->found(survey->surveyor->context, is_pipe && survey->has_children);
    return FSP_OK;
}

static enum fsp_status survey_mapping(void *context, char *line)
{
    const struct survey *survey = context;
    const char *name = line;
    for (int field = 0; field < 5; field++) {
        name += strcspn(name, " ");
        name += strspn(name, " ");
    }
    if (*name && survey->surveyor->spares_mapping(survey->surveyor->context, name))
        return FSP_OK;
    return judge(survey, fsp_regions_survey(survey->description, line));
}

static enum fsp_status survey_thread(void *context, int thread)
{
    return judge(context, fsp_threads_survey(thread));
}

static uint64_t anonymous_bytes(void)
{
    char status[FSP_STATUS_SIZE];
    fsp_read_text(status, sizeof status, FSP_PROC "status");
    return (fsp_number_field(status, "RssAnon:", 10) + fsp_number_field(status, "VmSwap:", 10)) *
           FSP_KIB;
}

uint64_t fsp_image_survey(const struct fsp_surveyor *surveyor)
{
    const uint64_t anonymous = anonymous_bytes();
    struct fsp_description *description = mmap(NULL, sizeof *description, PROT_READ | PROT_WRITE,
                                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    struct survey survey = {.surveyor = surveyor, .description = description};
    if (description == MAP_FAILED) {
        judge(&survey, fsp_fail(FSP_UNSUPPORTED, "cannot get the memory to write an image: %m"));
        return anonymous;
    }
    description->surveying = true;
    if ((survey.has_children = fsp_image_check_children() != FSP_OK))
        surveyor->found(surveyor->context, true);
    fsp_locks_forget();
    fsp_loan_each(survey_descriptor, &survey);
    judge(&survey, fsp_files_describe_directory(description));
    fsp_each_line(FSP_PROC "maps", survey_mapping, &survey);
    fsp_each_number("/proc/self/task", survey_thread, &survey);
    judge(&survey, fsp_thread_ids_check());
    judge(&survey, fsp_timers_note());
    const uint64_t bytes = anonymous + description->expected_bytes;
    munmap(description, sizeof *description);
    return bytes;
}
