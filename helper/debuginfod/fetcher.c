#include "debuginfod/fetcher.h"

#include "ipc/call.h"
#include "monitor/client.h"
#include "os/privilege.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
    SOCKET = FETCHER_FD,
    PARALLEL_DOWNLOADS = 4,
    SECONDS_TO_TIDY_UP = 2,
};

/* Loaded only here: with libcurl it brings in some thirty libraries. */
static struct {
    __typeof__(debuginfod_begin) *begin;
    __typeof__(debuginfod_set_progressfn) *set_progressfn;
    __typeof__(debuginfod_find_debuginfo) *find_debuginfo;
} library;

static atomic_bool client_gone;

static bool load_library(void)
{
    void *handle = dlopen("libdebuginfod.so.1", RTLD_NOW);
    if (!handle)
        return false;
    library.begin = dlsym(handle, "debuginfod_begin");
    library.set_progressfn = dlsym(handle, "debuginfod_set_progressfn");
    library.find_debuginfo = dlsym(handle, "debuginfod_find_debuginfo");
    return library.begin && library.set_progressfn && library.find_debuginfo;
}

/* Giving up this way lets the library remove a half-written file. */
static int should_give_up(debuginfod_client *client, long done, long total)
{
    (void)client, (void)done, (void)total;
    return client_gone;
}

static int fetch(debuginfod_client *client, const char *build_id)
{
    size_t length = strnlen(build_id, BUILD_ID_TEXT_BYTES);
    if (length == BUILD_ID_TEXT_BYTES || !length || strspn(build_id, "0123456789abcdef") < length)
        return -ENOENT;
    return client ? library.find_debuginfo(client, (const unsigned char *)build_id, 0, NULL)
                  : -ELIBACC;
}

/* The threads take turns at the socket, which is thus their queue. */
static void *serve(void *client)
{
    for (struct fetch_request request;
         !client_gone && recv(SOCKET, &request, sizeof(request), 0) == sizeof(request);) {
        int result = fetch(client, request.build_id);
        int failure = result >= 0 ? 0 : -result < FETCH_MAX_ERRNO ? -result : EIO;
        int ticket = request.ticket & (FETCH_MAX_TICKETS - 1);
        call_answer(SOCKET, (struct reply){ fetch_reply_number(ticket, failure), result });
    }
    return NULL;
}

static void interrupt(int signal_number)
{
    (void)signal_number;
}

static void serve_until_client_goes(void)
{
    bool loaded = load_library();
    sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = interrupt }, NULL);
    pthread_t threads[PARALLEL_DOWNLOADS];
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        debuginfod_client *client = loaded ? library.begin() : NULL;
        if (client)
            library.set_progressfn(client, should_give_up);
        if (pthread_create(&threads[i], NULL, serve, client) != 0)
            _exit(EXIT_FAILURE);
    }
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){ .fd = SOCKET }, 1, -1));
    client_gone = true;
    alarm(SECONDS_TO_TIDY_UP);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_kill(threads[i], SIGUSR1);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
}

/* It outlives the collector by a moment, to remove what is half written. */
struct error *fetcher_confine(void)
{
    return privilege_give_up(
        (struct confinement){ REACH_NETWORK, KEEPING(COLLECTOR_ARGUMENTS_FD, SOCKET) });
}

int fetcher_run(const struct collector_arguments *arguments)
{
    signal(SIGPIPE, SIG_IGN);
    setenv("DEBUGINFOD_URLS", arguments->debuginfod_urls ?: "", true);
    if (arguments->debuginfod_cache)
        setenv("DEBUGINFOD_CACHE_PATH", arguments->debuginfod_cache, true);
    serve_until_client_goes();
    _exit(EXIT_SUCCESS);
}

struct fetcher fetcher_find(void)
{
    pid_t pid = monitor_facts()->fetcher;
    return (struct fetcher){ pid, pid ? FETCHER_FD : -1 };
}

void fetcher_finish(struct fetcher *fetcher)
{
    if (!fetcher->pid)
        return;
    close(fetcher->socket);
    TEMP_FAILURE_RETRY(waitpid(fetcher->pid, NULL, 0));
}
