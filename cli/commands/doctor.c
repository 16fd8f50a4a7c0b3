/* pmflamegraph doctor: what stands between this host, or a target, and a good profile. */
#include "common/command.h"
#include "common/helper_program.h"
#include "doctor/checks.h"
#include "doctor/target_checks.h"

#include "base/text.h"
#include "monitor/protocol.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>

void doctor_report(enum verdict verdict, const char *topic, const char *format, ...)
{
    static const char *const words[] = {
        [VERDICT_OK] = "ok", [VERDICT_WARN] = "warn", [VERDICT_FAIL] = "FAIL"
    };
    char finding[2 * PATH_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(finding, sizeof(finding), format, args);
    va_end(args);
    printf("%-6s%-15s", words[verdict], topic);
    command_print_lines(stdout, finding);
    if (verdict == VERDICT_FAIL)
        command_exit_status = EXIT_FAILURE;
}

static void check_helper(void)
{
    AUTO(free) char *monitor = helper_path(MONITOR_PROGRAM);
    AUTO(free)
    char *path = access(monitor, X_OK) == 0 ? helper_path(HELPER_PROGRAM) : xstrdup(monitor);
    if (access(path, X_OK) == 0)
        doctor_report(VERDICT_OK, "collector", "%s", path);
    else
        doctor_report(VERDICT_FAIL, "collector", "%s is missing: run make install", path);
}

struct subjects {
    struct request *request;
    ARRAY(char *) paths;
};

static void subjects_release(struct subjects *subjects)
{
    request_free(subjects->request);
    ARRAY_EACH (path, &subjects->paths)
        free(*path);
    free(subjects->paths.items);
}
DEFINE_AUTO_VALUE(subjects_release, struct subjects)

static struct error *add_pid(struct subjects *subjects, const char *text)
{
    uint64_t pid;
    if (!text_to_u64(text, &pid) || pid == 0 || pid > INT_MAX)
        return error_new(ERROR_USAGE, "-p takes a process id, not '%.40s'", text);
    AUTO(free) char *word = xasprintf("%s%s", subjects->request->listing_pids ? "" : "pid=", text);
    return request_add_word(subjects->request, word);
}

/* A path may hold "=", but a key no slash. */
static struct error *add_operand(struct subjects *subjects, const char *word)
{
    uint64_t number;
    if (word[strcspn(word, "=/")] == '=')
        return request_add_word(subjects->request, word);
    if (text_to_u64(word, &number))
        return add_pid(subjects, word);
    char *path = access(word, R_OK) == 0 ? realpath(word, NULL) : NULL;
    if (!path)
        return error_new(ERROR_USAGE,
                         "cannot read %.200s: %s; give a file, or a target such as pid=1234 or "
                         "comm=nginx",
                         word, strerror(errno));
    *ARRAY_PUSH(&subjects->paths) = path;
    return NULL;
}

static struct error *doctor(int argc, char **argv)
{
    static const struct option table[] = { { "pid", required_argument, NULL, 'p' }, { 0 } };
    AUTO(subjects_release) struct subjects subjects = { .request = request_new() };
    struct error *err = NULL;
    while (command_next_option(argc, argv, "p:", table, &err) != -1)
        TRY(add_pid(&subjects, optarg));
    TRY(err);
    bool is_one_process = subjects.request->given && optind == argc;
    if (is_one_process)
        TRY(request_add_word(subjects.request, "children=no"));
    while (optind < argc)
        TRY(add_operand(&subjects, argv[optind++]));
    /* Whoever asks about files has a profile already. */
    if (subjects.request->given || !subjects.paths.count) {
        pid_t agent = 0;
        bool agent_answers = check_pcp(&agent);
        check_helper();
        check_kernel(!agent_answers);
        check_restrictions(agent);
    }
    return check_targets(subjects.request, subjects.paths.items, subjects.paths.count);
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "check what this host, or a target, lacks for a good profile",
    .help = "Usage: pmflamegraph doctor [-p PID | KEY=VALUE...]\n"
            "       pmflamegraph doctor FILE...\n"
            "Checks pmcd, the agent, logging, the store, and what the kernel lets you sample.\n"
            "With a target as for record, such as unit=nginx, it also checks each program and\n"
            "library that the target runs: unwind data, symbols, debug info, and what to install.\n"
            "With files, it checks only those.\n"
            "\n"
            "  -p, --pid PID  the same as pid=PID children=no\n",
    .run = doctor,
};
