/* pmflamegraph doctor: what stands between this host, or one process, and a good profile. */
#include "common/command.h"
#include "common/helper_program.h"
#include "doctor/checks.h"

#include "base/text.h"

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
    AUTO(free) char *path = helper_path();
    if (access(path, X_OK) == 0)
        doctor_report(VERDICT_OK, "collector", "%s", path);
    else
        doctor_report(VERDICT_FAIL, "collector", "%s is missing: run make install", path);
}

static void print_line(void *context, const struct message *message)
{
    (void)context;
    if (message->type == MESSAGE_PLAN)
        command_print_lines(stdout, message->text);
}

static struct error *check_process(uint64_t pid)
{
    AUTO(free) char *request = xasprintf("pid=%d", (pid_t)pid);
    struct collector_arguments arguments = helper_arguments(request);
    putchar('\n');
    fflush(stdout);
    return helper_ask("survey", &arguments, &(struct buffer){ 0 }, print_line, NULL);
}

static struct error *doctor(int argc, char **argv)
{
    static const struct option table[] = { { "pid", required_argument, NULL, 'p' }, { 0 } };
    uint64_t pid = 0;
    struct error *err = NULL;
    while (command_next_option(argc, argv, "p:", table, &err) != -1)
        if (!text_to_u64(optarg, &pid) || pid == 0 || pid > INT_MAX)
            return error_new(ERROR_USAGE, "-p takes a process id, not '%.40s'", optarg);
    TRY(err);
    if (optind < argc)
        return error_new(ERROR_USAGE, "unexpected '%.40s': to examine a process, give -p PID",
                         argv[optind]);
    bool agent_answers = check_pcp();
    check_helper();
    check_kernel(!agent_answers);
    return pid ? check_process(pid) : NULL;
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "check what this host, or a process, lacks for a good profile",
    .help = "Usage: pmflamegraph doctor [-p PID]\n"
            "Checks pmcd, the agent, logging, the store, and what the kernel lets you sample.\n"
            "\n"
            "  -p, --pid PID  also check each program and library that the process runs: unwind\n"
            "                 data, symbols, debug info, and what to install\n",
    .run = doctor,
};
