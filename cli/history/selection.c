#include "history/selection.h"

#include "base/text.h"
#include "metrics/records.h"
#include "os/procfs.h"

static const uint64_t process_keys = 1 << KEY_PID | 1 << KEY_TID | 1 << KEY_COMM | 1 << KEY_CGROUP;

struct selection selection_of(const struct request *keys)
{
    return (struct selection){ .keys = keys, .window = WINDOW_OPEN };
}

struct error *selection_check_keys(const struct request *keys)
{
    uint64_t others = keys->given & ~(process_keys | 1 << KEY_KIND | 1 << KEY_NAME |
                                      1 << KEY_TITLE | 1 << KEY_COLORS);
    if (!others)
        return NULL;
    return error_new(ERROR_USAGE,
                     "%s= does not apply to what has been recorded: select by pid=, tid=, comm=, "
                     "cgroup=, kind=, name=, --job, -S or -T",
                     request_key_name(__builtin_ctzll(others)));
}

bool selection_names_processes(const struct selection *selection)
{
    return selection->keys->given & process_keys;
}

bool selection_matches_job(const struct selection *selection, const struct listed_job *job)
{
    const struct request *keys = selection->keys;
    return (!selection->job || job_answers_to(job, selection->job)) &&
           (!keys->name || text_equal(job->name, keys->name)) &&
           (!request_has(keys, KEY_KIND) || text_equal(job->kind, keys->kind->name));
}

bool selection_wants_job(const struct selection *selection, const struct listed_job *job)
{
    return selection_matches_job(selection, job) &&
           (job->started_ns ? job->started_ns : job->ended_ns) < selection->window.end_ns &&
           job->ended_ns >= selection->window.start_ns;
}

/* Whether `path` is `start`, or goes on from it after `separator`. */
static bool leads_with(const char *path, const char *start, size_t length, char separator)
{
    return strncmp(path, start, length) == 0 && (!path[length] || path[length] == separator);
}

static bool is_within_cgroup(const char *path, const char *cgroup)
{
    static const char mount_point[] = "/sys/fs/cgroup";
    if (leads_with(cgroup, mount_point, strlen(mount_point), '/'))
        cgroup += strlen(mount_point);
    cgroup += strspn(cgroup, "/");
    size_t length = strlen(cgroup);
    while (length && cgroup[length - 1] == '/')
        length--;
    return !length || leads_with(path + strspn(path, "/"), cgroup, length, '/');
}

/* A process's name is the first frame, or the one after its container's. */
static bool is_named(const char *stack, const char *comm)
{
    size_t length = strnlen(comm, COMM_BYTES - 1);
    const char *second = strchr(stack, ';');
    return leads_with(stack, comm, length, ';') ||
           (*stack == '[' && second && leads_with(second + 1, comm, length, ';'));
}

static bool wants_process(const struct request *keys, const struct stack_message *stack)
{
    bool listed = !keys->pids.count;
    ARRAY_EACH (pid, &keys->pids)
        listed |= (uint32_t)*pid == stack->pid;
    return listed && (!keys->tid || (uint32_t)keys->tid == stack->tid) &&
           (!keys->comm || is_named(stack->stack, keys->comm)) &&
           (!keys->cgroup || is_within_cgroup(stack->cgroup, keys->cgroup));
}

bool selection_cut(const struct selection *selection, uint64_t time_ns, struct stack_message *stack)
{
    return wants_process(selection->keys, stack) && window_cut(selection->window, time_ns, stack);
}

bool selection_take(const struct selection *selection, const struct event *event,
                    struct stack_message *stack)
{
    const char *frames = event->text[METRIC_PARAM_STACK];
    /* A line break, which the agent never sends, would forge a line of folded text. */
    if (!*frames || strpbrk(frames, "\r\n"))
        return false;
    *stack = (struct stack_message){
        .pid = event->number[METRIC_PARAM_PID],
        .tid = event->number[METRIC_PARAM_TID],
        .thread = event->text[METRIC_PARAM_THREAD],
        .cgroup = event->text[METRIC_PARAM_CGROUP],
        .stack = frames,
        .count = event->number[METRIC_PARAM_COUNT],
        .weight = event->number[METRIC_PARAM_WEIGHT],
    };
    if (!record_ticks_parse(event->text[METRIC_PARAM_TICKS], stack->ticks))
        memset(stack->ticks, 0, sizeof(stack->ticks));
    return selection_cut(selection, event->time_ns, stack);
}
