#include "os/users.h"

#include "base/text.h"

#include <pwd.h>

struct error *identity_of_user(const char *name, struct identity *out)
{
    uint64_t number = 0;
    bool numeric = text_to_u64(name, &number) && number < (uid_t)-1;
    const struct passwd *user = numeric ? getpwuid(number) : getpwnam(name);
    if (!user && !numeric)
        return error_new(ERROR_NOT_FOUND, "there is no user '%s': create it, or configure another",
                         name);
    *out = user ? (struct identity){ user->pw_uid, user->pw_gid }
                : (struct identity){ number, number };
    return NULL;
}

struct error *identity_unprivileged(const char *name, struct identity *out)
{
    *out = (struct identity){ geteuid(), getegid() };
    return identity_can_change() ? identity_of_user(name, out) : NULL;
}
