#include "inspect/inspection.h"

#include "debuginfod/fetcher.h"
#include "ipc/call.h"
#include "ipc/output.h"
#include "monitor/client.h"
#include "os/privilege.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

static int open_debug_file(void *context, enum debug_place place, const char *where)
{
    const struct inspected *of = context;
    if (place == DEBUG_BY_SERVER)
        return downloads_open(of->inspector->downloads, where);
    return call_make(of->inspector->calls, CALL_OPEN_DEBUG, of->file, place, where).fd;
}

struct debug_source inspector_source(struct inspected *of)
{
    return (struct debug_source){ open_debug_file, of, of->inspector->debug_dirs };
}

void inspector_await(const struct inspector *inspector, struct image *image)
{
    while (image_awaits_debug_file(image))
        downloads_wait(inspector->downloads);
}

static int open_for(const struct call *call, struct files *files, int memory,
                    const char *debug_dirs)
{
    if (call->type == CALL_OPEN_MEMORY)
        return dup(memory);
    if (call->type == CALL_OPEN_MAPPED)
        return files_open(files, call->subject);
    if (call->type != CALL_OPEN_DEBUG)
        return -1;
    if (call->detail == DEBUG_ON_HOST)
        return files_open_debug_on_host(files, debug_dirs, call->path);
    return call->subject ? files_open_debug_in_target(files, call->subject, call->path)
                         : files_open_debug_on_host(files, "/", call->path);
}

static void serve(int calls, struct files *files, int memory, const char *debug_dirs)
{
    struct call call;
    while (TEMP_FAILURE_RETRY(poll(&(struct pollfd){ calls, POLLIN, 0 }, 1, -1)) > 0 &&
           call_receive(calls, &call) &&
           call_answer(calls, (struct reply){ 0, open_for(&call, files, memory, debug_dirs) }))
        continue;
}

static void finish(const struct inspector *inspector)
{
    AUTO(free) char *note = downloads_take_note(inspector->downloads);
    if (note)
        output_text(MESSAGE_NOTE, "%s", note);
    output_add(&(struct message){ .type = MESSAGE_FINISHED });
    output_flush();
}

/* It keeps CAP_SYS_CHROOT for its child, but not for the programs that it runs. */
struct error *inspection_confine(void)
{
    privilege_yield_to_oom_killer();
    if (prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0) < 0)
        return error_errno("cannot drop capabilities");
    fcntl(FETCHER_FD, F_SETFD, FD_CLOEXEC);
    return monitor_connect(MONITOR_FD);
}

struct error *inspection_run(const struct collector_arguments *arguments, struct files *files,
                             int memory,
                             void (*examine)(const struct inspector *inspector, void *context),
                             void *context)
{
    AUTO(fetcher_finish) struct fetcher fetcher = fetcher_find();
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno("cannot make a socket");
    pid_t parent = getpid(), child = fork();
    if (child == 0) {
        elf_file_survive_truncation();
        struct error *err = privilege_give_up((struct confinement){
            REACH_NOTHING, KEEPING(STDOUT_FILENO, ends[1], fetcher.socket), .parent = parent });
        struct inspector inspector = { ends[1],
                                       downloads_new(fetcher.socket, arguments->debuginfod_wait_ms),
                                       arguments->debug_dirs };
        if (err) {
            output_failure(err);
        } else {
            examine(&inspector, context);
            finish(&inspector);
        }
        _exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    serve(ends[0], files, memory, arguments->debug_dirs);
    close(ends[0]);
    int status;
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        return error_errno("cannot start a process to read the files");
    return status == 0 ? NULL
                       : error_new(ERROR_FAILED, "the process that read the files died; one of "
                                                 "them may be damaged");
}
