#include "os/capability.h"

#include "base/file.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* libcap's calls would change every thread in some programs, and slow the start of all. */
static long call(long number, struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3])
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    return syscall(number, &header, sets);
}

struct capabilities capabilities_get(void)
{
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
    call(SYS_capget, sets);
    return (struct capabilities){ sets[0].effective | (uint64_t)sets[1].effective << 32,
                                  sets[0].permitted | (uint64_t)sets[1].permitted << 32,
                                  sets[0].inheritable | (uint64_t)sets[1].inheritable << 32 };
}

bool capabilities_set(struct capabilities wanted)
{
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {
        { wanted.effective, wanted.permitted, wanted.inheritable },
        { wanted.effective >> 32, wanted.permitted >> 32, wanted.inheritable >> 32 },
    };
    return call(SYS_capset, sets) == 0;
}

void capabilities_bound(uint64_t kept)
{
    for (int number = 0; number < 64; number++)
        if (!(kept & CAPABILITY_BIT(number)) && prctl(PR_CAPBSET_DROP, number, 0, 0, 0) < 0)
            return;
}

bool capability_held(int capability)
{
    return capabilities_get().effective & CAPABILITY_BIT(capability);
}

struct uid_map {
    unsigned outside, count; /* of its first range */
    bool has_more;
};

/* Read once, as a confined process loses sight of /proc. A kernel without user namespaces has only
 * the first, which maps every id. */
static struct uid_map read_uid_map(void)
{
    static struct uid_map map;
    char text[256];
    if (map.count)
        return map;
    map.count = UINT32_MAX;
    if (file_read_text(AT_FDCWD, "/proc/self/uid_map", text, sizeof(text))) {
        sscanf(text, "%*u %u %u", &map.outside, &map.count);
        map.has_more = strchr(text, '\n');
    }
    return map;
}

bool capability_held_on_host(int capability)
{
    return capability_held(capability) && read_uid_map().count == UINT32_MAX;
}

bool capability_namespace_has_one_user(void)
{
    struct uid_map map = read_uid_map();
    return geteuid() == 0 && map.count == 1 && map.outside != 0 && !map.has_more;
}
