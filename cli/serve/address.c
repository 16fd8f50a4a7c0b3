#include "serve/address.h"

#include "common/command.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

/* As systemd.exec(5) says to find out. */
static bool is_journal(const struct stat *output)
{
    AUTO(free)
    char *id = xasprintf("%ju:%ju", (uintmax_t)output->st_dev, (uintmax_t)output->st_ino);
    return text_equal(getenv("JOURNAL_STREAM") ?: "", id);
}

/* A parent's socket pair has no address; a log service has one. */
static bool is_connected_to_service(void)
{
    struct sockaddr_storage peer;
    socklen_t size = sizeof(peer);
    return getpeername(STDOUT_FILENO, (struct sockaddr *)&peer, &size) == 0 &&
           size > offsetof(struct sockaddr_un, sun_path);
}

/* A terminal or a pipe is taken to lead to the user. A file that was made for this output is closed
 * to others here; one that is appended to is a log. */
static bool make_output_private(void)
{
    struct stat output;
    if (fstat(STDOUT_FILENO, &output) < 0 || is_journal(&output) || is_connected_to_service())
        return false;
    if (!S_ISREG(output.st_mode))
        return true;
    if (output.st_uid != geteuid())
        return false;
    return !(output.st_mode & (S_IRWXG | S_IRWXO)) ||
           (!output.st_size && !(fcntl(STDOUT_FILENO, F_GETFL) & O_APPEND) &&
            fchmod(STDOUT_FILENO, 0600) == 0);
}

static struct error *write_private_file(const char *line, char **file)
{
    /* systemd gives a list, with colons between. */
    const char *directory = getenv("RUNTIME_DIRECTORY") ?: getenv("TMPDIR") ?: "/tmp";
    AUTO(free)
    char *path =
        xasprintf("%.*s/pmflamegraph-address-XXXXXX", (int)strcspn(directory, ":"), directory);
    AUTO(close) int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        *file = take(&path);
    if (fd < 0 || !file_write_all(fd, line, strlen(line)))
        return error_errno("the output is a log, so give --web-token-file: cannot write the "
                           "address to a file in %s",
                           directory);
    return NULL;
}

struct error *address_print(const char *site, const char *token, char **file)
{
    /* A browser sends a fragment to nobody. */
    AUTO(free) char *line = xasprintf("%s%s%s\n", site, token ? "#token=" : "", token ?: "");
    if (!token || make_output_private()) {
        fputs(line, stdout);
    } else {
        TRY(write_private_file(line, file));
        command_say("the output is a log, so the address with its token is in %s", *file);
        puts(site);
    }
    fflush(stdout);
    return NULL;
}

void address_file_remove(char *file)
{
    if (file)
        unlink(file);
    free(file);
}
