/* What the S3 store reads: credentials, key templates, servers' answers, reports and tickets. */
#include "fuzz/harness/fuzz.h"

#include "base/file.h"
#include "http.h"
#include "role.h"
#include "s3/key.h"
#include "s3_error.h"
#include "store/store.h"

#include <fcntl.h>

/* They go into headers. */
static void check_credentials(const struct s3_credentials *credentials)
{
    const char *parts[] = { credentials->key_id, credentials->secret, credentials->token };
    HOLDS(*credentials->key_id && *credentials->secret);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        for (const char *c = parts[i]; *c; c++)
            HOLDS(*c >= ' ' && *c <= '~');
}

static bool read_credentials(struct cursor input)
{
    AUTO(fuzz_file_release) struct fuzz_file file = fuzz_file_of(input);
    AUTO(close) int fd = open(file.path, O_RDONLY | O_CLOEXEC);
    AUTO(s3_profiles_release) struct s3_profiles profiles = { 0 };
    const struct s3_settings settings = { .region = "r",
                                          .profile = input.size % 4 ? "default" : "b" };
    static struct s3_provider provider;
    if (fuzz_refused(s3_profiles_add(&profiles, fd, file.path)) ||
        fuzz_refused(
            s3_provider_choose(&settings, &(struct s3_variables){ 0 }, &profiles, &provider)))
        return false;
    /* No file can make it ask a host's service. */
    HOLDS(provider.source == S3_SOURCE_KEYS ||
          (provider.source == S3_SOURCE_WEB_IDENTITY && provider.role_count));
    if (provider.source == S3_SOURCE_KEYS)
        check_credentials(&provider.keys);
    return true;
}

static void seed_credentials(char **arguments)
{
    fuzz_seed_text("[default]\r\naws_access_key_id = AKID # old\r\naws_secret_access_key=SECRET\r\n"
                   "[profile b]\nexport AWS_ACCESS_KEY_ID=\"B\"\naws_secret_access_key: SECRET\n"
                   "aws_session_token = SECRET\nrole_arn = arn:r\nsource_profile = default\n");
    fuzz_seed_text("role_arn = arn:a\nsource_profile = w\nexternal_id = e\n[w]\nrole_arn = arn:w\n"
                   "web_identity_token_file = /t\n");
}

FUZZ_TARGET(s3_credentials, read_credentials, seed_credentials)

/* A template, a job's name and a host's. */
static bool make_key(struct cursor input)
{
    const char *template = cursor_string(&input);
    struct summary job = { .id = "20260131-235959999-0123abcd", .kind = "cpu" };
    job.name = (char *)cursor_string(&input);
    job.host = (char *)cursor_string(&input);
    if (fuzz_refused(s3_key_check(template)))
        return false;

    AUTO(buffer_release) struct buffer key = { 0 }, tame = { 0 };
    s3_key_add(&key, template, &job);
    s3_key_add(&tame, template, &(struct summary){ .id = "20260131-235959999-0123abcd" });
    HOLDS(strstr(buffer_text(&key), job.id) && !strpbrk(key.data, "?#\\ \"<>\r\n"));
    /* Names make no folders, and climb out of none. */
    char *rest = key.data, *tame_rest = buffer_text(&tame);
    for (char *part; (part = strsep(&rest, "/"));)
        HOLDS(strsep(&tame_rest, "/") && *part && !text_equal(part, ".") &&
              !text_equal(part, ".."));
    return true;
}

static void seed_keys(char **arguments)
{
    static const char input[] =
        "/p/{host}/.{name}/{year}{month}{day}{hour} {date}/{kind}-{job}.svg\0../größe\0.";
    fuzz_seed(input, sizeof(input));
}

FUZZ_TARGET(s3_key, make_key, seed_keys)

/* Each answer is a status less 200, and a body. */
static struct cursor answers;

/* No request leaves the process. */
struct error *__wrap_http_exchange(struct http *http, struct http_request request,
                                   struct http_reply *reply)
{
    HOLDS(text_starts_with(request.url, "none:/") && !strpbrk(request.url, " ?#\r\n"));
    HOLDS(!strchr(request.header_lines, '\r'));
    HOLDS(text_equal(request.method, "POST") || !strchr(request.header_lines, '\n')[1]);
    reply->status = 200 + cursor_u16(&answers) % 400;
    reply->body.size = 0;
    buffer_add_text(&reply->body, cursor_string(&answers));
    buffer_text(&reply->body);
    return NULL;
}

static bool hear_server(struct cursor input)
{
    static const struct upload_attempt upload_attempt = { .region = "eu-west-1",
                                                          .source = "a file",
                                                          .credentials = { "THEKEYID", "THESECRET",
                                                                           "THETOKEN" } };
    answers = input;
    struct s3_error s3_error = { 200 + cursor_u16(&input) % 400 };
    s3_error.body = cursor_string(&input);
    struct error *err = s3_error_explain(s3_error, &upload_attempt);
    HOLDS(err->kind == UPLOAD_DELAYED || err->kind == UPLOAD_REFUSED);
    HOLDS(!strstr(err->message, "THESECRET") && !strstr(err->message, "THETOKEN") &&
          !strpbrk(err->message, "\r\n"));
    error_free(err);

    struct s3_credentials role = { 0 };
    static const struct s3_provider provider = { S3_SOURCE_INSTANCE,
                                                 .endpoint = "none:", .sts_endpoint = "none:/",
                                                 .roles = { { "arn:r" } }, .role_count = 1 };
    if (fuzz_refused(role_fetch(
            NULL, &(struct upload_attempt){ .region = "r", .provider = &provider }, &role)))
        return false;
    check_credentials(&role);
    return true;
}

static void seed_answers(char **arguments)
{
    static const char refused[] = "\xcb\0<Error><Code>AccessDenied</Code><Message>No "
                                  "THESECRET</Message><Region>us-east-2</Region>";
    static const char granted[] =
        "\0\0session\0\0\0a-role\n\0\0\0{\"AccessKeyId\": \"K\", \"SecretAccessKey\": \"S\", "
        "\"Token\": \"T\", \"Expiration\": "
        "\"2400-01-01T00:00:00Z\"}\0\0\0<AccessKeyId>A</AccessKeyId><SecretAccessKey>B<"
        "/SecretAccessKey><SessionToken>C</SessionToken><Expiration>2400-01-01T00:00:00Z<";
    fuzz_seed(refused, sizeof(refused));
    fuzz_seed(granted, sizeof(granted));
}

FUZZ_TARGET(s3_answers, hear_server, seed_answers)

/* The uploader talks to the network, so the agent cannot trust its report. */
static bool read_report(struct cursor input)
{
    AUTO(fuzz_file_release) struct fuzz_file file = fuzz_file_of(input);
    struct s3_credentials role = { 0 };
    bool failed = fuzz_refused(upload_attempt_read_report(file.fd, &role));
    if (*role.key_id)
        check_credentials(&role);
    return !failed;
}

static void seed_reports(char **arguments)
{
    AUTO(buffer_release) struct buffer report = { 0 };
    AUTO(fuzz_file_release) struct fuzz_file file = fuzz_file_of(cursor_over(NULL, 0));
    SUCCEEDS(upload_attempt_report(file.fd, NULL, &(struct s3_credentials){ "K", "S", "T", 1 }));
    SUCCEEDS(file_read(AT_FDCWD, file.path, 4096, &report));
    fuzz_seed(report.data, report.size);
}

FUZZ_TARGET(s3_report, read_report, seed_reports)

static bool read_upload_marker(struct cursor input)
{
    AUTO(free) char *name = xasprintf("job%s", store_suffix(STORE_UPLOAD_MARKER));
    fuzz_write(name, input);
    struct upload_marker upload_marker = { 0 };
    HOLDS(store_read_marker(&(struct store){ &directory_store, .directory = "." }, "job",
                            &upload_marker));
    bool uploaded = upload_marker.key;
    HOLDS(uploaded == !!upload_marker.bucket_url && uploaded == !!upload_marker.region);
    upload_marker_release(&upload_marker);
    return uploaded;
}

static void seed_tickets(char **arguments)
{
    fuzz_seed_text(
        "{\"version\": 1, \"bucket_url\": \"none:/b/\", \"region\": \"r\", \"key\": \"k\"}");
}

FUZZ_TARGET(s3_upload_marker, read_upload_marker, seed_tickets)
