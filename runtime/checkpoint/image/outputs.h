/* Describes what a restart needs in order to cut the right files. */
#pragma once

#include "runtime/checkpoint/image/description.h"

/* Fingerprints the open outputs, and adds the closed ones. The files and the regions must have been
 * described. */
enum fsp_status fsp_outputs_describe(struct fsp_description *description,
                                     const struct fsp_image_request *request);
