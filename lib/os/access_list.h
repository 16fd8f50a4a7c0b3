/* POSIX access lists: they let others read a file without being able to change it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct access_entry {
    id_t id;
    bool is_group;
    bool is_refused; /* of a user, whatever their groups may do */
};

/* Closes the file or directory to all but its owner and the entries, who may read it. On failure
 * returns false with errno set: EOPNOTSUPP if the file system has no such lists. */
bool access_list_set(int fd, const struct access_entry *entries, size_t count);

/* Lets one more user make and remove files in a directory. Nobody else's rights change. */
bool access_list_let_write(int dir, uid_t user);
