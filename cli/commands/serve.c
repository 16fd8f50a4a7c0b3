/* pmflamegraph serve: a dashboard in the browser, for live hosts and archives. */
#include "common/command.h"
#include "common/token_file.h"
#include "serve/address.h"
#include "serve/guard.h"
#include "serve/server.h"

#include "base/text.h"
#include "common/shared_cache.h"

enum {
    OPTION_WEB_TOKEN_FILE = 256,
    OPTION_SOURCE_DIR,
    OPTION_READ_TOKEN_FILE,
    OPTION_LISTEN,
    OPTION_TLS_CERT,
    OPTION_TLS_KEY,
    CACHE_BYTES = 256 << 20,
    /* Below 32768: from there up, any outgoing connection may have taken a port. */
    DEFAULT_PORT = 24380,
};

struct invocation {
    struct pcp_options given;
    const char *web_token_file, *read_token_file;
    const char *address, *certificate_file, *key_file;
    uint64_t port;
};

static void order_release(struct invocation *invocation)
{
    pcp_options_release(&invocation->given);
}
DEFINE_AUTO_VALUE(order_release, struct invocation)

static struct error *parse(int argc, char **argv, struct invocation *invocation,
                           struct source_search *search)
{
    static const struct option options[] = {
        { "port", required_argument, NULL, 'p' },
        { "web-token-file", required_argument, NULL, OPTION_WEB_TOKEN_FILE },
        { "source-dir", required_argument, NULL, OPTION_SOURCE_DIR },
        { "read-token-file", required_argument, NULL, OPTION_READ_TOKEN_FILE },
        { "listen", required_argument, NULL, OPTION_LISTEN },
        { "tls-cert", required_argument, NULL, OPTION_TLS_CERT },
        { "tls-key", required_argument, NULL, OPTION_TLS_KEY },
        PCP_HOST_OPTIONS,
        PCP_ARCHIVE_OPTIONS,
        { 0 },
    };
    struct error *err = NULL;
    for (int option; (option = command_next_option(argc, argv, "h:a:p:", options, &err)) != -1;) {
        if (option == 'p' &&
            (!text_to_u64(optarg, &invocation->port) || invocation->port > UINT16_MAX))
            return error_new(ERROR_USAGE, "--port needs a number from 0 to 65535, not '%s'",
                             optarg);
        if (option == OPTION_WEB_TOKEN_FILE)
            invocation->web_token_file = optarg;
        if (option == OPTION_READ_TOKEN_FILE)
            invocation->read_token_file = optarg;
        if (option == OPTION_LISTEN)
            invocation->address = optarg;
        if (option == OPTION_TLS_CERT)
            invocation->certificate_file = optarg;
        if (option == OPTION_TLS_KEY)
            invocation->key_file = optarg;
        if (option == OPTION_SOURCE_DIR)
            TRY(source_search_add(search, optarg));
        pcp_option(&invocation->given, option, optarg);
    }
    TRY(err);
    if (optind < argc && !invocation->given.archives.count)
        return error_new(ERROR_USAGE, "'%s' is not an option: name a source with -h or -a",
                         argv[optind]);
    pcp_add_environment(&invocation->given);
    return NULL;
}

static struct error *choose_token(const char *path, char **token)
{
    if (!path)
        return guard_make_token(token);
    TRY(token_file_read(path, token));
    struct error *err = guard_check_token_form(*token);
    return err ? error_prefix(err, "%s", path) : NULL;
}

static struct error *choose_listener(const struct invocation *invocation, struct listener *listener)
{
    TRY(listener_set_address(listener, invocation->address, invocation->port));
    if (!invocation->certificate_file != !invocation->key_file)
        return error_new(ERROR_USAGE, "--tls-cert and --tls-key go together");
    bool has_token = invocation->read_token_file || invocation->web_token_file;
    if (!listener_is_on_loopback(listener) && !(invocation->key_file && has_token))
        return error_new(ERROR_USAGE,
                         "other hosts can reach %s, so it needs --tls-cert, --tls-key and "
                         "--read-token-file: see docs/grafana.md",
                         invocation->address);
    return invocation->key_file
               ? listener_load_tls(listener, invocation->certificate_file, invocation->key_file)
               : NULL;
}

static struct error *run(int argc, char **argv)
{
    AUTO(order_release)
    struct invocation invocation = { .address = "127.0.0.1", .port = DEFAULT_PORT };
    AUTO(sources_release) struct sources sources = { 0 };
    TRY(parse(argc, argv, &invocation, &sources.search));
    AUTO(listener_release) struct listener listener = { 0 };
    TRY(choose_listener(&invocation, &listener));
    AUTO(free) char *token = NULL, *read_token = NULL;
    TRY(choose_token(invocation.web_token_file, &token));
    if (invocation.read_token_file)
        TRY(choose_token(invocation.read_token_file, &read_token));
    if (read_token && text_equal(read_token, token))
        return error_new(ERROR_USAGE, "the token that reads is the one that starts jobs too: give "
                                      "--read-token-file another");
    TRY(shared_cache_open(CACHE_BYTES));
    TRY(sources_init(&sources, &invocation.given, argv + optind));
    AUTO(server_free) struct server *server = NULL;
    TRY(server_open(&listener, token, read_token, &sources, &server));

    AUTO(address_file_remove) char *address_file = NULL;
    AUTO(free) char *site = listener_url(&listener);
    TRY(address_print(site, invocation.web_token_file ? NULL : token, &address_file));
    if (isatty(STDERR_FILENO))
        command_say("open that address in a browser; Ctrl-C ends the dashboard");
    return server_run(server);
}

const struct command serve_command = {
    .name = "serve",
    .summary = "run a dashboard for live hosts and archives",
    .help = "Usage: pmflamegraph serve [-h HOST]... [-a ARCHIVE]... [-p PORT]\n"
            "\n"
            "Listens on loopback, and prints the address to open, with a new token in it.\n"
            "If the output goes to a log, that address is put in a private file instead.\n"
            "Grafana's Pyroscope data source can query the same address.\n"
            "\n"
            "  -h, --host HOST      a host's pmcd; may be repeated (default: the local one)\n"
            "  --token-file FILE    present the token in this file to the agents\n" PCP_ARCHIVE_HELP
            "  -p, --port PORT      listen on this port, or on any free one for 0 (24380)\n"
            "  --source-dir DIR     show source code from below DIR; may be repeated\n"
            "  --web-token-file FILE\n"
            "                       ask browsers for the token in this file, and print none\n"
            "  --read-token-file FILE\n"
            "                       a token for Grafana, which cannot start or stop jobs\n"
            "  --listen ADDRESS     listen there; off loopback it needs TLS and a token's file\n"
            "  --tls-cert FILE      serve HTTPS with this certificate, in PEM form\n"
            "  --tls-key FILE       and this key\n",
    .run = run,
};
