#include "request/rules.h"
#include "support/unit.h"

static struct error *try_request(const char *text)
{
    AUTO(request_free) struct request *request = request_new();
    TRY(request_parse(request, text));
    return request_check_target(request);
}

TEST(pids_may_be_listed_with_blanks_as_pidof_and_pgrep_print_them)
{
    AUTO(request_free) struct request *request = request_new();
    AUTO(buffer_release) struct buffer text = { 0 };
    EXPECT_OK(request_parse(request, "pid='7 8, 9' 10\n11 seconds=1"));
    request_format(request, false, &text);
    EXPECT_STR(buffer_text(&text), "pid=7,8,9,10,11 seconds=1");
    EXPECT_ERROR(request_add_word(request, "12"), ERROR_USAGE, "not key=value");
}

TEST(defaults_apply_to_what_is_not_given)
{
    AUTO(request_free) struct request *request = request_new();
    AUTO(buffer_release) struct buffer text = { 0 };
    EXPECT_OK(request_parse(request, "  pid=7,9,7\n"));
    request_format(request, true, &text);
    EXPECT_STR(buffer_text(&text), "pid=7,9 kind=cpu seconds=15 hz=99");
}

TEST(formatted_text_reads_back_the_same_but_for_the_token)
{
    AUTO(request_free) struct request *first = request_new(), *second = request_new();
    AUTO(buffer_release) struct buffer text = { 0 };
    EXPECT_OK(request_parse(first, "comm='a \"b\\' title=don't seconds=0.25 token=hush lines=yes"));
    request_format(first, false, &text);
    EXPECT_OK(request_parse(second, buffer_text(&text)));
    EXPECT_STR(second->comm, "a \"b\\");
    EXPECT_STR(second->title, "don't");
    EXPECT(second->seconds == 0.25 && second->lines);
    EXPECT(!second->token);
}

TEST(an_unknown_key_suggests_the_nearest)
{
    EXPECT_ERROR(try_request("pid=1 secnods=3"), ERROR_USAGE, "did you mean 'seconds'");
    EXPECT_ERROR(try_request("pid=1 freq=3"), ERROR_USAGE, "did you mean 'hz'");
    EXPECT_ERROR(try_request("1234"), ERROR_USAGE, "did you mean pid=1234");
}

TEST(values_out_of_range_are_refused)
{
    const char *const requests[] = {
        "pid=0",        "pid=1,",         "pid=-1",           "pid=99999999999999999999999",
        "pid=1 hz=0",   "pid=1 hz=10001", "pid=1 seconds=-1", "pid=1 seconds=nan",
        "pid=1 hz=9.5", "tid=0x10",       "pid=1 seconds=.",  "pid=1 seconds=1e3",
    };
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        EXPECT_ERROR(try_request(requests[i]), ERROR_USAGE, "out of range");
    EXPECT_ERROR(try_request("pid=1 stacks=all"), ERROR_USAGE, "give both, user or kernel");
    EXPECT_ERROR(try_request("pid=1 attach=all"), ERROR_USAGE, "give auto, task, cpu or host");
}

TEST(malformed_text_is_refused)
{
    EXPECT_ERROR(try_request("pid=1 title=\"open"), ERROR_USAGE, "lacks a closing \"");
    EXPECT_ERROR(try_request("pid=1 pid=2"), ERROR_USAGE, "pid=1,2");
    EXPECT_ERROR(try_request("pid="), ERROR_USAGE, "has no value");
    AUTO(free) char *huge = xasprintf("pid=1 %*s", REQUEST_MAX_BYTES, "");
    EXPECT_ERROR(try_request(huge), ERROR_LIMIT, "limit of 16384 bytes");
}

TEST(a_token_that_lost_its_key_is_not_quoted)
{
    AUTO(error_free) struct error *err = try_request("pid=1 token= c2VjcmV0c2VjcmV0c2VjcmV0");
    EXPECT(err && !strstr(err->message, "c2VjcmV0c2VjcmV0"));
    AUTO(error_free) struct error *padded = try_request("pid=1 c2VjcmV0c2VjcmV0c2VjcmV0==");
    EXPECT(padded && !strstr(padded->message, "c2VjcmV0c2VjcmV0"));
}

TEST(targets_combine_only_where_one_narrows_the_other)
{
    EXPECT_OK(try_request("container=abc pid=1"));
    EXPECT_OK(try_request("unit=nginx comm=nginx"));
    EXPECT_OK(try_request("scope=host cgroup=/kubepods"));
    EXPECT_ERROR(try_request("hz=9"), ERROR_USAGE, "no target");
    EXPECT_ERROR(try_request("pid=1 comm=a"), ERROR_USAGE, "pid= and comm=");
    EXPECT_ERROR(try_request("pid=1 scope=host"), ERROR_USAGE, "pid= and scope=");
    EXPECT_ERROR(try_request("unit=a container=b"), ERROR_USAGE, "unit= and container=");
}
