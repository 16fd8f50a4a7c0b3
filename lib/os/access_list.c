#include "os/access_list.h"

#include "base/buffer.h"

#include <endian.h>
#include <errno.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#define ATTRIBUTE "system.posix_acl_access"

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
    return fsetxattr(fd, ATTRIBUTE, list.data, list.size, 0) == 0;
}

bool access_list_let_write(int dir, uid_t user)
{
    const unsigned all = ACL_READ | ACL_WRITE | ACL_EXECUTE;
    struct stat status;
    if (fstat(dir, &status) < 0)
        return false;
    /* With a list, these bits of the mode are its mask. */
    unsigned mask = status.st_mode >> 3 & all, of_group = mask;
    struct {
        uint32_t version;
        struct posix_acl_xattr_entry entries[512];
    } old;
    ssize_t size = fgetxattr(dir, ATTRIBUTE, &old, sizeof(old));
    if (size < 0 && errno != ENODATA)
        return false;
    size_t count = size < 0 ? 0 : (size - sizeof(old.version)) / sizeof(*old.entries);
    AUTO(buffer_release) struct buffer list = { 0 }, groups = { 0 };
    buffer_add_u32(&list, htole32(POSIX_ACL_XATTR_VERSION));
    add(&list, ACL_USER_OBJ, status.st_mode >> 6 & all, ACL_UNDEFINED_ID);
    for (size_t i = 0; i < count; i++) {
        unsigned tag = le16toh(old.entries[i].e_tag),
                 rights = le16toh(old.entries[i].e_perm) & mask;
        uint32_t id = le32toh(old.entries[i].e_id);
        if (tag == ACL_GROUP_OBJ)
            of_group = rights;
        else if (tag == ACL_GROUP || (tag == ACL_USER && id != user))
            add(tag == ACL_USER ? &list : &groups, tag, rights, id);
    }
    add(&list, ACL_USER, all, user);
    add(&list, ACL_GROUP_OBJ, of_group, ACL_UNDEFINED_ID);
    buffer_add(&list, groups.data, groups.size);
    add(&list, ACL_MASK, all, ACL_UNDEFINED_ID);
    add(&list, ACL_OTHER, status.st_mode & all, ACL_UNDEFINED_ID);
    return fsetxattr(dir, ATTRIBUTE, list.data, list.size, 0) == 0;
}
