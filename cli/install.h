/* Where the other parts of the install are, wherever it has been copied to. */
#pragma once

/* Absolute paths, for the caller to free. */
char *fsp_install_include_dir(void);
char *fsp_install_library_dir(void);
