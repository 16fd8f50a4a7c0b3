/* flamegraph-uploader: one attempt to put a job's files in a bucket. See s3/upload_attempt.h. */
#include "base/file.h"
#include "monitor/protocol.h"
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

static struct error *check_authorities(const char *path)
{
    AUTO(buffer_release) struct buffer authorities = { 0 };
    struct error *err =
        file_read_open(UPLOADER_AUTHORITIES_FD, path, MAX_CA_FILE_BYTES, &authorities);
    if (!err && !strstr(buffer_text(&authorities), "-----BEGIN "))
        err = error_new(ERROR_MALFORMED, "%s holds no certificate in PEM form", path);
    return err ? error_prefix(err, "check ca_file under [s3]") : NULL;
}

static struct error *renew_role(struct http *http, struct upload_attempt *upload_attempt)
{
    AUTO(error_free)
    struct error *err = role_fetch(http, upload_attempt, &upload_attempt->credentials);
    /* Those from before will do for an upload. */
    return *upload_attempt->job && s3_credentials_usable(&upload_attempt->credentials) ? NULL
                                                                                       : take(&err);
}

static struct error *carry_out(struct upload_attempt *upload_attempt)
{
    AUTO(objects_release) struct objects objects = { 0 };
    if (*upload_attempt->job)
        TRY(objects_load(&objects));
    if (*upload_attempt->ca_file)
        TRY(as_refusal(check_authorities(upload_attempt->ca_file)));

    /* libcurl takes certificates from memory only since 7.77. */
    AUTO(free) char *ca_copy = xasprintf("/proc/self/fd/%d", UPLOADER_AUTHORITIES_FD);
    AUTO(http_free) struct http *http = NULL;
    TRY(http_open((struct http_options){ *upload_attempt->ca_file ? ca_copy : "",
                                         upload_attempt->proxy, upload_attempt->no_proxy,
                                         upload_attempt->proxy_login, upload_attempt->timeout_ns },
                  &http));
    if (upload_attempt->provider)
        TRY(renew_role(http, upload_attempt));
    return *upload_attempt->job ? objects_put(&objects, http, upload_attempt) : NULL;
}

int main(void)
{
    AUTO(error_free)
    struct error *failure = as_refusal(privilege_give_up(
        (struct confinement){ REACH_NETWORK, KEEPING(STDIN_FILENO, STDOUT_FILENO,
                                                     UPLOADER_AUTHORITIES_FD, COMPANION_FD) }));
    signal(SIGPIPE, SIG_IGN);
    struct upload_attempt upload_attempt = { 0 };
    AUTO(buffer_release) struct buffer bytes = { 0 };
    AUTO(error_free) struct error *err = upload_attempt_read(STDIN_FILENO, &bytes, &upload_attempt);
    if (err) {
        printf(UPLOADER_PROGRAM ": %s\n", err->message);
        return 2;
    }
    if (!failure)
        failure = carry_out(&upload_attempt);
    if (!upload_attempt.provider)
        upload_attempt.credentials = (struct s3_credentials){ 0 };
    err = upload_attempt_report(STDOUT_FILENO, failure, &upload_attempt.credentials);
    /* What runs at exit, such as a leak checker, needs calls that are now forbidden. */
    _exit(err ? EXIT_FAILURE : EXIT_SUCCESS);
}
