/* The small files and lists that users write: hosts, a token, and who is denied. */
#include "fuzz/harness/fuzz.h"

#include "common/token_file.h"
#include "fleet/hosts.h"
#include "os/deny.h"

/* The hosts are only listed, never asked. */
static bool read_hosts_and_token(struct cursor input)
{
    AUTO(fuzz_file_release) struct fuzz_file file = fuzz_file_of(input);
    AUTO(free) char *token = NULL;
    if (!fuzz_refused(token_file_read(file.path, &token)))
        HOLDS(*token && !strpbrk(token, "\r\n"));

    AUTO(hosts_options_release) struct hosts_options options = { 0 };
    AUTO(pcp_options_release) struct pcp_options source = { 0 };
    if (fuzz_refused(hosts_option(&options, &source, HOSTS_OPTION_FILE, file.path)))
        return false;
    HOLDS(source.hosts.count);
    ARRAY_EACH (host, &source.hosts)
        HOLDS(**host && **host != '#' && !strpbrk(*host, " \t\r\n"));
    return true;
}

static void seed_hosts(char **arguments)
{
    fuzz_seed_text("\xef\xbb\xbf"
                   "a b # c\r\n\n\td:44321\n");
    fuzz_seed_text(" 0123456789abcdef\r\n");
}

FUZZ_TARGET(host_and_token_files, read_hosts_and_token, seed_hosts)

/* The agent gives its list to each collector as text, which must lose nothing. */
static bool parse_deny_list(struct cursor input)
{
    AUTO(free) char *text = fuzz_text(input);
    AUTO(deny_list_release) struct deny_list list = { 0 }, again = { 0 };
    if (fuzz_refused(deny_list_parse(&list, text)) || deny_list_is_empty(&list))
        return false;
    AUTO(free) char *first = deny_list_format(&list);
    SUCCEEDS(deny_list_parse(&again, first));
    AUTO(free) char *second = deny_list_format(&again);
    HOLDS(text_equal(first, second));
    return true;
}

static void seed_deny_lists(char **arguments)
{
    fuzz_seed_text("user:root, user:1000 cgroup:/a.slice/b/, cgroup:/ unit:sshd,unit:c.scope");
}

FUZZ_TARGET(deny_list, parse_deny_list, seed_deny_lists)
