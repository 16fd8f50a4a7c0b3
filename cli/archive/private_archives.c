#include "archive/private_archives.h"

#include "base/text.h"
#include "config/config.h"

#include <libgen.h>
#include <pcp/pmapi.h>

char *private_archives_directory(void)
{
    return xasprintf("%s/" CONFIG_ARCHIVE_DIR, pmGetConfig("PCP_VAR_DIR"));
}

bool private_archives_go_with(const char *name)
{
    AUTO(free) char *copy = xstrdup(name);
    AUTO(free) char *directory = realpath(dirname(copy), NULL);
    AUTO(free) char *usual = realpath(pmGetConfig("PCP_ARCHIVE_DIR"), NULL);
    return directory && usual && text_starts_with(directory, usual) &&
           *(directory + strlen(usual)) == '/';
}
