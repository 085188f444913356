/* Descriptors that the process makes again itself after a restart, from its notes. The restorer
 * only keeps their numbers free, since they refer to threads, clocks and each other. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/status.h"

/* Each kind of object has one of these. */
struct fsp_object_type {
    /* Only looks, so the program may be running. Null if every such object can be saved. */
    enum fsp_status (*check)(int fd);

    /* Called once for an object, with its lowest descriptor, while the program is frozen. */
    enum fsp_status (*note)(int fd);

    /* Makes all that were noted, and gives each to fsp_object_install. */
    enum fsp_status (*restore)(void);
};

extern const struct fsp_object_type fsp_epoll_type;
extern const struct fsp_object_type fsp_proc_file_type;
extern const struct fsp_object_type fsp_service_type;
extern const struct fsp_object_type fsp_signalfd_type;
extern const struct fsp_object_type fsp_socket_pair_type;
extern const struct fsp_object_type fsp_timerfd_type;

/* Given what /proc calls a descriptor, as in "anon_inode:[timerfd]". Null if it is none of ours. */
const struct fsp_object_type *fsp_object_type_named(const char *name);

/* For every descriptor of an object, in order of number. */
enum fsp_status fsp_object_note(const struct fsp_object_type *type, int fd, ino_t inode);

/* Once the threads and clocks are back. */
enum fsp_status fsp_objects_restore(void);

/* Moves `fd` to `number`. A negative `fd` is a failure to make `what`, with errno set. */
enum fsp_status fsp_object_install(int fd, int number, const char *what);

/* Fails with a message that says what the descriptor is. */
enum fsp_status fsp_refuse_descriptor(int fd, const char *what);

/* Whether two descriptors share one open file. The program must be frozen. */
bool fsp_descriptors_are_copies(int fd, int other);

/* After an object has been installed a second time: points its other descriptors at it too. */
enum fsp_status fsp_object_renew_copies(int number);

/* Whether `path` is in some process's part of /proc. */
bool fsp_is_process_path(const char *path);

/* Once all descriptors are noted: looks again at the timerfds that may have been about to expire.
 */
enum fsp_status fsp_timerfd_settle_notes(void);

/* Gives the epoll sets their interest lists, once all else is in place. */
enum fsp_status fsp_epoll_restore_watches(void);
