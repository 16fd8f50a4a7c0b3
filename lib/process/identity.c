#include "process/identity.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

struct error *identity_of_user(const char *name, struct identity *out)
{
    const struct passwd *user = getpwnam(name);
    if (!user)
        return error_new(ERROR_NOT_FOUND, "there is no user '%s': create it, or configure another",
                         name);
    *out = (struct identity){ user->pw_uid, user->pw_gid };
    return NULL;
}

struct capabilities {
    struct __user_cap_header_struct header;
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
};

static const struct capabilities no_capabilities = { .header.version =
                                                         _LINUX_CAPABILITY_VERSION_3 };

static bool set_capabilities(struct capabilities wanted)
{
    return syscall(SYS_capset, &wanted.header, wanted.sets) == 0;
}

/* Raw system calls, because glibc's wrappers change every thread. */
static bool set_effective_ids(struct identity who)
{
    return syscall(SYS_setresgid, -1, who.gid, -1) == 0 &&
           syscall(SYS_setresuid, -1, who.uid, -1) == 0;
}

int identity_open_as(struct identity who, int (*open_it)(const void *context), const void *context)
{
    struct identity self = { geteuid(), getegid() };
    struct capabilities held = no_capabilities;
    if (syscall(SYS_capget, &held.header, held.sets) < 0)
        return -1;
    struct capabilities lowered = held;
    for (size_t i = 0; who.uid != 0 && i < _LINUX_CAPABILITY_U32S_3; i++)
        lowered.sets[i].effective = 0;

    bool same = who.uid == self.uid && who.gid == self.gid;
    int fd = -1, failure = EPERM;
    if ((same || (syscall(SYS_setgroups, 0, NULL) == 0 && set_effective_ids(who))) &&
        set_capabilities(lowered)) {
        fd = open_it(context);
        failure = errno;
    }
    /* Carrying on under the wrong ids would be worse than stopping. */
    if (!set_capabilities(held) || !set_effective_ids(self) || !set_capabilities(held))
        abort();
    errno = failure;
    return fd;
}

/* Root of a user namespace with no other uid is an ordinary user outside it. */
static bool identity_is_root_alone(void)
{
    char map[256];
    unsigned inside, outside, count;
    return geteuid() == 0 && file_read_text(AT_FDCWD, "/proc/self/uid_map", map, sizeof(map)) &&
           sscanf(map, "%u %u %u", &inside, &outside, &count) == 3 && count == 1 && outside != 0 &&
           !strchr(map, '\n');
}

struct error *identity_become(struct identity who)
{
    bool stays = identity_is_root_alone();
    /* Fails harmlessly without CAP_SETPCAP; no_new_privs closes the same door. */
    for (int capability = 0; prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0;)
        capability++;
    if (geteuid() == 0 && !stays &&
        (setgroups(0, NULL) < 0 || setresgid(who.gid, who.gid, who.gid) < 0 ||
         setresuid(who.uid, who.uid, who.uid) < 0))
        return error_errno("cannot become uid %u", who.uid);
    if (!set_capabilities(no_capabilities) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return error_errno("cannot drop capabilities");
    return NULL;
}

struct error *identity_drop_to(struct identity who)
{
    bool stays = identity_is_root_alone();
    TRY(identity_become(who));
    if (!stays && setuid(0) == 0)
        return error_new(ERROR_DENIED, "uid %u can still become root: configure another user",
                         who.uid);
    return NULL;
}
