#include "os/access_list.h"

#include "base/buffer.h"

#include <endian.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/stat.h>
#include <sys/xattr.h>

static void add(struct buffer *list, unsigned tag, unsigned permissions, uint32_t id)
{
    struct posix_acl_xattr_entry entry = { htole16(tag), htole16(permissions), htole32(id) };
    buffer_add(list, &entry, sizeof(entry));
}

bool access_list_set(int fd, const struct access_entry *entries, size_t count)
{
    struct stat file;
    if (fstat(fd, &file) < 0)
        return false;
    unsigned reading = S_ISDIR(file.st_mode) ? ACL_READ | ACL_EXECUTE : ACL_READ;
    AUTO(buffer_release) struct buffer list = { 0 };
    buffer_add_u32(&list, htole32(POSIX_ACL_XATTR_VERSION));
    /* The kernel wants them in the order of their tags. */
    add(&list, ACL_USER_OBJ, reading | ACL_WRITE, ACL_UNDEFINED_ID);
    for (size_t i = 0; i < count; i++)
        if (!entries[i].is_group)
            add(&list, ACL_USER, entries[i].is_refused ? 0 : reading, entries[i].id);
    add(&list, ACL_GROUP_OBJ, 0, ACL_UNDEFINED_ID);
    for (size_t i = 0; i < count; i++)
        if (entries[i].is_group)
            add(&list, ACL_GROUP, reading, entries[i].id);
    if (count)
        add(&list, ACL_MASK, reading, ACL_UNDEFINED_ID);
    add(&list, ACL_OTHER, 0, ACL_UNDEFINED_ID);
    return fsetxattr(fd, "system.posix_acl_access", list.data, list.size, 0) == 0;
}
