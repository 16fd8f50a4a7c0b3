#include "base/clock.h"
#include "base/memory.h"
#include "config/config.h"
#include "s3/key.h"
#include "s3/provider.h"
#include "s3/signature.h"
#include "s3_error.h"
#include "session.h"
#include "support/unit.h"

#include <fcntl.h>

/* The examples of the Amazon S3 API Reference, under "Authenticating Requests". */
static const struct s3_credentials example = { "AKIAIOSFODNN7EXAMPLE",
                                               "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY" };
static const struct s3_signer example_signer = { &example, "us-east-1", .time = 1369353600 };

TEST(a_put_is_signed_as_in_the_example_of_aws)
{
    const struct s3_header headers[] = { { "x-amz-storage-class", "REDUCED_REDUNDANCY" },
                                         { "date", "Fri, 24 May 2013 00:00:00 GMT" } };
    const char *body = "Welcome to Amazon S3.";
    AUTO(buffer_release) struct buffer lines = { 0 };
    s3_sign(&lines, &example_signer, "PUT",
            "https://examplebucket.s3.amazonaws.com/test%24file.text", headers, COUNT_OF(headers),
            body, strlen(body));
    EXPECT_CONTAINS(buffer_text(&lines),
                    "Signature=98ad721746da40c64f1a55b78f14c238d841ea1380cd77a1b5971af0ece108bd\n");
}

TEST(a_url_is_presigned_as_in_the_example_of_aws)
{
    AUTO(free)
    char *url =
        s3_presign(&example_signer, "https://examplebucket.s3.amazonaws.com/test.txt", 86400);
    EXPECT_STR(url,
               "https://examplebucket.s3.amazonaws.com/test.txt?X-Amz-Algorithm=AWS4-HMAC-SHA256"
               "&X-Amz-Credential=AKIAIOSFODNN7EXAMPLE%2F20130524%2Fus-east-1%2Fs3%2Faws4_request"
               "&X-Amz-Date=20130524T000000Z&X-Amz-Expires=86400&X-Amz-SignedHeaders=host"
               "&X-Amz-Signature=aeeed9bbccd4d02ee5c0109b86d86835f995330da4c265957d157751f604d404");
}

static void expect_bucket_url(struct s3_settings settings, const char *expected)
{
    AUTO(free) char *url = s3_bucket_url(&settings);
    EXPECT_STR(url, expected);
}

TEST(a_bucket_is_a_host_at_aws_and_a_path_elsewhere)
{
    expect_bucket_url((struct s3_settings){ "b-1", "eu-west-1" },
                      "https://b-1.s3.eu-west-1.amazonaws.com/");
    expect_bucket_url((struct s3_settings){ "b.c", "eu-west-1" },
                      "https://s3.eu-west-1.amazonaws.com/b.c/");
    expect_bucket_url((struct s3_settings){ "b", "cn-north-1" },
                      "https://b.s3.cn-north-1.amazonaws.com.cn/");
    expect_bucket_url((struct s3_settings){ "b", "r", NULL, "path" },
                      "https://s3.r.amazonaws.com/b/");
    expect_bucket_url((struct s3_settings){ "b", "r", "http://[::1]:9000/" },
                      "http://[::1]:9000/b/");
    expect_bucket_url((struct s3_settings){ "b", "r", "https://S3.example:443/v1/", "virtual" },
                      "https://b.s3.example/v1/");
}

static void expect_key(const char *template, const char *name, const char *expected)
{
    struct summary job = { "20260131-235959999-0123abcd", .host = "web1", .kind = "cpu",
                           .name = (char *)name };
    AUTO(buffer_release) struct buffer key = { 0 };
    s3_key_add(&key, template, &job);
    EXPECT_STR(buffer_text(&key), expected);
}

TEST(a_key_follows_its_template_and_a_name_is_never_a_path)
{
    expect_key(S3_DEFAULT_KEY, NULL, "web1/2026-01-31/20260131-235959999-0123abcd");
    expect_key("/y={year}/{month}{day}T{hour}/{kind}.svg", NULL, "y%3D2026/0131T23/cpu");
    expect_key("a/{name}/b", NULL, "a/_/b");
    expect_key("a/{name}/b", "..", "a/_/b");
    expect_key("a/.{name}/b", ".", "a/._/b");
    expect_key("{name}", "../..\\x\n\xff", ".._.._x__");
    expect_key("{name}", "{job}%2F?\xc3\xa9", "%7Bjob%7D%252F%3F%C3%A9");

    char name[400] = "", cut[129] = "";
    snprintf(name, sizeof(name), "%0127d\xc3\xa9 and more", 0);
    expect_key("{name}", name, memset(cut, '0', 127));
}

static struct error *check_settings(const char *lines)
{
    AUTO(free) char *text = xasprintf("[store]\ntype = s3\n[s3]\n%s\n", lines);
    AUTO(unit_file_close) struct unit_file file = unit_file_of(text, strlen(text));
    AUTO(config_free) struct config *config = NULL;
    return config_load(file.path, true, (struct config_places){ "/var", "pcp" }, &config);
}

TEST(wrong_settings_are_refused_with_their_remedy)
{
    static const char *const cases[][2] = {
        { "region = eu-west-1", "needs a bucket" },
        { "bucket = s3://b/folder", ":4: that is not a bucket's name" },
        { "region = eu/west", "not a region" },
        { "endpoint = minio:9000", "https://HOST" },
        { "endpoint = https://user:password@host", "without a user" },
        { "metadata_endpoint = yes", "http://HOST" },
        { "addressing = dns", "auto, path or virtual" },
        { "key = {host}/{date}", "must have {job}" },
        { "key = {hostname}/{job}", "key has '{hostname}" },
        { "key = a/../{job}", "empty, . or .." },
        { "key = a//{job}", "empty, . or .." },
        { "key = a\\{job}", "with / between" },
        { "presign = 8d", "from 1s to 7d" },
        { "bucket = b\npresign = 1h\n[store]\nurl = https://cdn", "leave out presign" },
        { "bucket = b\ncredentials_file = /c\nmetadata_endpoint = http://127.0.0.1", "one place" },
        { "bucket = b\nweb_identity_token_file = /t", "add role_arn" },
        { "role_arn = writer", "looks like arn:" },
        { "proxy = http://me:secret@proxy:3128", "proxy_login_file" },
        { "container_endpoint = http://elsewhere.invalid/v1", "from loopback" },
        { "container_endpoint = http://127.0.0.1.invalid/v1", "from loopback" },
        { "container_endpoint = http://127.0.0.1:1@elsewhere.invalid/", "from loopback" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        EXPECT_ERROR(check_settings(cases[i][0]), ERROR_USAGE, cases[i][1]);
    EXPECT_ERROR(check_settings("key = {name}{name}{name}{name}{name}{name}{name}{name}{job}"),
                 ERROR_LIMIT, "limit of 1000 bytes");
    EXPECT_OK(check_settings("bucket = b\nkey = /{host}/{job}.svg"));
}

static struct s3_provider provider;

static struct error *choose(const char *text, struct s3_settings settings,
                            struct s3_variables variables)
{
    AUTO(unit_file_close) struct unit_file file = unit_file_of(text, strlen(text));
    AUTO(close) int fd = open(file.path, O_RDONLY | O_CLOEXEC);
    AUTO(s3_profiles_release) struct s3_profiles profiles = { 0 };
    TRY(s3_profiles_add(&profiles, fd, file.path));
    settings.region = settings.region ?: "eu-west-1";
    return s3_provider_choose(&settings, &variables, &profiles, &provider);
}

static struct error *read_credentials(const char *text, const char *profile,
                                      struct s3_credentials *out)
{
    TRY(choose(text, (struct s3_settings){ .profile = profile }, (struct s3_variables){ 0 }));
    *out = provider.keys;
    return NULL;
}

#define KEYS "aws_access_key_id = ID\naws_secret_access_key = s\n"

TEST(the_first_source_that_applies_is_the_only_one)
{
    const struct s3_settings none = { 0 };
    struct s3_variables given = { .container_endpoint = "http://localhost/c" };
    EXPECT_OK(choose("[default]\nregion = eu-west-1\n", none, given));
    EXPECT_INT(provider.source, S3_SOURCE_CONTAINER);
    given.role_arn = "arn:pod";
    given.web_identity_token_file = "/token";
    EXPECT_OK(choose("", none, given));
    EXPECT_INT(provider.source, S3_SOURCE_WEB_IDENTITY);
    EXPECT_ERROR(choose("", (struct s3_settings){ .profile = "p" }, given), ERROR_NOT_FOUND, "[p]");
    EXPECT_OK(choose(KEYS, none, given));
    EXPECT(!s3_provider_is_remote(&provider));
    given.key_id = given.secret = "VARIABLE";
    EXPECT_OK(choose(KEYS, none, given));
    EXPECT_STR(provider.keys.key_id, "VARIABLE");
    EXPECT_OK(choose(KEYS, (struct s3_settings){ .metadata_endpoint = "http://localhost" }, given));
    EXPECT_INT(provider.source, S3_SOURCE_INSTANCE);
}

TEST(no_service_is_asked_unless_something_names_it)
{
    const struct s3_variables none = { 0 };
    EXPECT_ERROR(choose("", (struct s3_settings){ 0 }, none), ERROR_NOT_FOUND, "[default]");
    EXPECT_ERROR(choose("role_arn = arn:r\ncredential_source = Ec2InstanceMetadata",
                        (struct s3_settings){ 0 }, none),
                 ERROR_USAGE, "needs metadata_endpoint");
    struct s3_settings settings = { .role_arn = "arn:r", .endpoint = "https://minio.invalid" };
    EXPECT_ERROR(choose(KEYS, settings, none), ERROR_USAGE, "needs sts_endpoint");
    settings.endpoint = "https://bucket.vpce-1.s3.cn-north-1.vpce.amazonaws.com.cn:443";
    settings.region = "cn-north-1";
    EXPECT_OK(choose(KEYS, settings, none));
    EXPECT_STR(provider.sts_endpoint, "https://sts.cn-north-1.amazonaws.com.cn/");
}

TEST(a_profile_may_be_its_own_source)
{
    struct s3_credentials read;
    EXPECT_OK(
        read_credentials(KEYS "role_arn = arn:r\nsource_profile = default", "default", &read));
    EXPECT_STR(read.key_id, "ID");
    EXPECT_INT(provider.role_count, 1);
}

TEST(an_expiry_counts_in_its_own_zone)
{
    struct s3_credentials read;
    EXPECT_OK(
        session_accept((struct session){ "k", "s", "t", "2100-01-01T02:00:00.25+02:00" }, &read));
    EXPECT_INT(read.expires_ns / NS_PER_SECOND, 4102444800);
}

TEST(credentials_are_read_as_people_save_them)
{
    static const char *const texts[] = {
        "[default]\naws_access_key_id=no\naws_secret_access_key=no\naws_session_token=no\n"
        "[ci]\naws_access_key_id = ID\naws_secret_access_key = a/b+c=",
        "\xef\xbb\xbf[ci]\r\n  AWS_ACCESS_KEY_ID = ID  "
        "\r\n\r\n\tAWS_SECRET_ACCESS_KEY=\"a/b+c=\"\r\n",
        "# mine\n[ profile ci ] ; build\naws_access_key_id: ID # old\ns3 =\n  addressing_style = "
        "path\n"
        "aws_secret_access_key = 'a/b+c='\naws_session_token =\n",
        "[ci]\nexport AWS_ACCESS_KEY_ID=\"ID\"\nexport AWS_SECRET_ACCESS_KEY=\"a/b+c=\"\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct s3_credentials read;
        EXPECT_OK(read_credentials(texts[i], "ci", &read));
        EXPECT_STR(read.key_id, "ID");
        EXPECT_STR(read.secret, "a/b+c=");
        EXPECT_STR(read.token, "");
    }
    struct s3_credentials read;
    AUTO(free)
    char *session =
        xasprintf("aws_access_key_id=a\naws_secret_access_key=b\naws_session_token=%06000d", 1);
    EXPECT_OK(read_credentials(session, "default", &read));
    EXPECT_INT(strlen(read.token), 6000);
}

TEST(unusable_credentials_are_explained_without_being_quoted)
{
    static const char *const cases[][2] = {
        { "[other]\naws_access_key_id = hunter2", "has no profile [ci]" },
        { "[ci]\naws_access_key_id = hunter2", "the secret access key is missing" },
        { "[ci]\nhunter2\n", ":2: expected [section] or key = value" },
        { "[ci]\naws_access_key_id = a\naws_secret_access_key = \xe2\x80\x9chunter2",
          "not plain ASCII" },
        { "[ci]\ncredential_process = hunter2", "uses credential_process, which is not supported" },
        { "[ci]\nrole_arn = arn:r", "role_arn needs source_profile" },
        { "[ci]\nrole_arn = arn:r\nsource_profile = ci", "goes in a circle" },
        { "[ci]\nrole_arn = arn:r\nsource_profile = hunter2", "is missing" },
        { "[ci]\nrole_arn = arn:r\nsource_profile = ci\nmfa_serial = m\n" KEYS, "mfa_serial" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct s3_credentials read;
        AUTO(error_free) struct error *err = read_credentials(cases[i][0], "ci", &read);
        EXPECT(err && !strstr(err->message, "hunter2"));
        EXPECT_CONTAINS(err->message, cases[i][1]);
    }
}

TEST(errors_that_pass_are_told_from_those_that_last)
{
    const struct upload_attempt upload_attempt = { .region = "us-east-1",
                                                   .source = "it",
                                                   .credentials = example };
    static const struct {
        struct s3_error s3_error;
        enum error_kind kind;
        const char *words;
    } cases[] = {
        { { 502, "<html>Bad Gateway" }, UPLOAD_DELAYED, "status 502" },
        { { 400, "<Code>RequestTimeout</Code>" }, UPLOAD_DELAYED, "400 RequestTimeout" },
        { { 307, "<Code>TemporaryRedirect</Code>", "us-east-1" }, UPLOAD_DELAYED, "307" },
        { { 400, "<Code>AuthorizationHeaderMalformed</Code><Region>eu-west-2</Region>" },
          UPLOAD_REFUSED,
          "set region = eu-west-2" },
        { { 400, "<Code>Odd</Code><Message>Needs KMS</Message>" },
          UPLOAD_REFUSED,
          "Odd: Needs KMS: check" },
        { { 400, "<Code>Odd</Code><Message>Not K7MDENG/bPx</Message>" },
          UPLOAD_REFUSED,
          "Odd: check" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        EXPECT_ERROR(s3_error_explain(cases[i].s3_error, &upload_attempt), cases[i].kind,
                     cases[i].words);
}
