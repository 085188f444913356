/* Whether an image can be restarted here: the processor, and the files that it names. */
#pragma once

#include "runtime/checkpoint/image/reader.h"

/* Where a saved path leads now. The longest OLD that matches whole names wins. */
enum fsp_status fsp_path_map(const char *const *maps, const char *saved, char path[PATH_MAX]);

/* Finds a file that has a path, and names what is wrong with it. */
enum fsp_status fsp_file_find(const struct fsp_image *image, const struct fsp_file_record *file,
                              const char *const *maps, char path[PATH_MAX]);

enum fsp_status fsp_image_check_fitness(const struct fsp_image *image, const char *const *maps);
