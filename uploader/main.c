/* flamegraph-uploader: one attempt to put a job's files in a bucket. See s3/errand.h. */
#include "base/file.h"
#include "objects.h"
#include "os/privilege.h"
#include "role.h"

#include <fcntl.h>
#include <signal.h>

enum {
    MAX_CA_FILE_BYTES = 4 * 1024 * 1024
};

static struct error *as_refusal(struct error *err)
{
    if (err)
        err->kind = UPLOAD_REFUSED;
    return err;
}

static struct error *read_authorities(const char *path, struct buffer *authorities)
{
    struct error *err = file_read(AT_FDCWD, path, MAX_CA_FILE_BYTES, authorities);
    if (!err && !strstr(buffer_text(authorities), "-----BEGIN "))
        err = error_new(ERROR_MALFORMED, "%s holds no certificate in PEM form", path);
    return err ? error_prefix(err, "check ca_file under [s3]") : NULL;
}

static struct error *renew_role(struct http *http, struct errand *errand)
{
    AUTO(error_free)
    struct error *err = role_fetch(http, errand->metadata_endpoint, &errand->credentials);
    /* Those from before will do for an upload. */
    return *errand->job && s3_credentials_usable(&errand->credentials) ? NULL : take(&err);
}

static struct error *carry_out(struct errand *errand, pid_t agent)
{
    AUTO(objects_release) struct objects objects = { 0 };
    AUTO(buffer_release) struct buffer authorities = { 0 };
    if (*errand->job)
        TRY(objects_load(&objects, errand));
    if (*errand->ca_file)
        TRY(as_refusal(read_authorities(errand->ca_file, &authorities)));
    TRY(as_refusal(privilege_give_up((struct confinement){
        errand->user, REACH_NETWORK, KEEPING(STDOUT_FILENO), .parent = agent })));

    AUTO(http_free) struct http *http = NULL;
    TRY(http_open(&authorities, errand->timeout_ns, &http));
    if (*errand->metadata_endpoint)
        TRY(renew_role(http, errand));
    return *errand->job ? objects_put(&objects, http, errand) : NULL;
}

int main(void)
{
    pid_t agent = getppid();
    signal(SIGPIPE, SIG_IGN);
    struct errand errand = { 0 };
    AUTO(buffer_release) struct buffer bytes = { 0 };
    AUTO(error_free) struct error *err = errand_read(STDIN_FILENO, &bytes, &errand);
    if (err) {
        fprintf(stderr, UPLOADER_PROGRAM ": %s\n", err->message);
        return 2;
    }
    AUTO(error_free) struct error *failure = carry_out(&errand, agent);
    if (!*errand.metadata_endpoint)
        errand.credentials = (struct s3_credentials){ 0 };
    err = errand_report(STDOUT_FILENO, failure, &errand.credentials);
    /* What runs at exit, such as a leak checker, needs calls that are now forbidden. */
    _exit(err ? EXIT_FAILURE : EXIT_SUCCESS);
}
