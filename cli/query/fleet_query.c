#include "query/fleet_query.h"

#include "fleet/logs.h"
#include "query/host_query.h"

#include "base/file.h"
#include "base/text.h"
#include "model/labels.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
    MAX_WORKERS = 64,
    NO_ERROR = ERROR_KIND_COUNT,
};

/* A logged host, in memory that the workers share. */
struct turn {
    const char *name;
    _Atomic pid_t taken_by;
    bool is_under_way, is_done;
};

struct run {
    const struct query *query;
    struct query_result *result;
    struct archives archives;
    struct fleet logged;
    struct turn *turns;
    size_t turn_count;
    struct names *asked; /* the names of hosts whose agents have answered */
    size_t answers;
};

static void run_release(struct run *run)
{
    if (run->turns)
        munmap(run->turns, run->logged.members.count * sizeof(*run->turns));
    archives_release(&run->archives);
    fleet_release(&run->logged);
    names_free(run->asked);
}
DEFINE_AUTO_VALUE(run_release, struct run)

struct worker {
    const struct pcp_options *agent; /* or NULL, to take turns at the logged hosts */
    pid_t pid;
    int output;
};

static struct error *admits_host(const struct query *query, const char *name, bool *admits)
{
    AUTO(buffer_release) struct buffer set = { 0 }, printable = { 0 };
    text_add_printable(&printable, name);
    labels_add(&set, (struct label){ .key = LABEL_HOST, .value = buffer_text(&printable) });
    return query_admits(query, labels_in(&set), true, admits);
}

static bool is_fault_of_query(const struct error *err)
{
    return err && (err->kind == ERROR_USAGE || err->kind == ERROR_LIMIT);
}

/* With its archives, which have many of the same records. */
static struct error *ask_agent(const struct run *run, const struct pcp_options *options,
                               struct query_result *result, char **name)
{
    AUTO(agent_free) struct agent *agent = NULL;
    TRY(agent_connect(options, &agent));
    *name = xstrdup(pmGetContextHostName(pmWhichContext()));
    bool admits;
    TRY(admits_host(run->query, *name, &admits));
    return admits ? host_query(run->query, (struct queried_host){ *name, &run->archives, agent },
                               result)
                  : NULL;
}

static struct error *take_turns(const struct run *run, struct query_result *result, size_t *answers)
{
    /* Queries that run at once begin at different hosts, and so fill the cache for each other. */
    size_t first = (uint32_t)getpid() * 0x9e3779b1U >> 8;
    for (size_t i = first; i < first + run->turn_count; i++) {
        struct turn *turn = &run->turns[i % run->turn_count];
        if (!atomic_compare_exchange_strong(&turn->taken_by, &(pid_t){ 0 }, getpid()))
            continue;
        turn->is_under_way = true;
        AUTO(error_free)
        struct error *err = host_query(
            run->query, (struct queried_host){ turn->name, &run->archives, NULL }, result);
        turn->is_under_way = false;
        if (is_fault_of_query(err))
            return take(&err);
        if (err)
            names_intern_text(result->problems, err->message);
        *answers += !err;
    }
    return NULL;
}

__attribute__((noreturn)) static void work(const struct run *run, const struct worker *worker)
{
    memory_expect_large_tables();
    struct query_result result = query_result_new();
    char *name = NULL;
    size_t answers = worker->agent != NULL;
    const struct error *err = worker->agent ? ask_agent(run, worker->agent, &result, &name)
                                            : take_turns(run, &result, &answers);
    struct buffer out = { 0 };
    buffer_add_varint(&out, err ? err->kind : NO_ERROR);
    buffer_add_string(&out, err ? err->message : name);
    buffer_add_varint(&out, answers);
    if (!err)
        query_result_pack(&result, &out);
    _exit(file_write_all(worker->output, out.data, out.size) ? EXIT_SUCCESS : EXIT_FAILURE);
}

static struct error *start(const struct run *run, struct worker *worker)
{
    pid_t parent = getpid();
    if ((worker->output = memfd_create("result", MFD_CLOEXEC)) < 0 || (worker->pid = fork()) < 0)
        return error_errno("cannot start a process");
    if (worker->pid)
        return NULL;
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
        _exit(EXIT_FAILURE);
    work(run, worker);
}

static struct error *take_output(struct run *run, struct cursor bytes)
{
    uint64_t kind = cursor_varint(&bytes);
    const char *text = cursor_string(&bytes);
    if (kind != NO_ERROR) {
        AUTO(error_free) struct error *err = error_new(kind, "%s", text);
        names_intern_text(run->result->problems, text);
        return is_fault_of_query(err) ? take(&err) : NULL;
    }
    /* Two addresses may lead to one host. */
    if (names_find(run->asked, text, strlen(text)))
        return NULL;
    names_intern_text(run->asked, text);
    run->answers += cursor_varint(&bytes);
    query_result_add_packed(run->result, run->query->shape, &bytes);
    return NULL;
}

static void note_death(struct run *run, const char *host)
{
    AUTO(free) char *problem = xasprintf("the process that read %s died", host);
    names_intern_text(run->result->problems, problem);
}

/* The other hosts of a worker that has died get another turn. */
static struct error *end_turns(struct run *run, pid_t pid, bool has_died)
{
    bool is_explained = !has_died;
    for (struct turn *turn = run->turns; turn < run->turns + run->turn_count; turn++) {
        if (turn->taken_by != pid || turn->is_done)
            continue;
        if (turn->is_under_way)
            note_death(run, turn->name);
        is_explained |= turn->is_under_way;
        turn->is_done = !has_died || turn->is_under_way;
        turn->taken_by = turn->is_done ? pid : 0;
    }
    return is_explained ? NULL
                        : error_new(ERROR_FAILED, "a process of the query died, perhaps for lack "
                                                  "of memory: choose a shorter range");
}

static struct error *finish(struct run *run, const struct worker *worker)
{
    AUTO(close) int output = worker->output;
    int status = 0;
    waitpid(worker->pid, &status, 0);
    if (!worker->agent) {
        TRY(end_turns(run, worker->pid, status));
    } else if (status) {
        AUTO(free)
        char *host =
            pcp_host_name(worker->agent->hosts.count ? *worker->agent->hosts.items : "local:");
        note_death(run, host);
    }
    if (status)
        return NULL;
    size_t size = lseek(output, 0, SEEK_END);
    void *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED | MAP_POPULATE, output, 0);
    if (bytes == MAP_FAILED)
        return error_errno("cannot read a part of the answer");
    struct error *err = take_output(run, cursor_over(bytes, size));
    munmap(bytes, size);
    return err;
}

/* `agents` is NULL for the logged hosts. After an error, the workers end with this process. */
static struct error *run_workers(struct run *run, const struct pcp_options *const *agents,
                                 size_t count)
{
    struct worker workers[MAX_WORKERS];
    for (size_t i = 0; i < count; i++) {
        workers[i] = (struct worker){ .agent = agents ? agents[i] : NULL };
        TRY(start(run, &workers[i]));
    }
    for (size_t i = 0; i < count; i++)
        TRY(finish(run, &workers[i]));
    return NULL;
}

static void open_logs(struct run *run, const struct pcp_options *logs)
{
    run->archives.may_recall = true;
    AUTO(error_free)
    struct error *err = logs->archives.count ? logs_open(logs, &run->archives, &run->logged) : NULL;
    if (err)
        names_intern_text(run->result->problems, err->message);
    ARRAY_EACH (member, &run->logged.members)
        if (member->error)
            names_intern_text(run->result->problems, member->error->message);
    ARRAY_EACH (problem, &run->archives.problems)
        names_intern_text(run->result->problems, *problem);
}

static struct error *plan_turns(struct run *run)
{
    if (!run->archives.all.count)
        return NULL;
    void *turns = mmap(NULL, run->logged.members.count * sizeof(*run->turns),
                       PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (turns == MAP_FAILED)
        return error_errno("cannot share memory");
    run->turns = turns;
    ARRAY_EACH (member, &run->logged.members) {
        bool admits;
        if (member->error || names_find(run->asked, member->name, strlen(member->name)))
            continue;
        TRY(admits_host(run->query, member->name, &admits));
        if (admits)
            run->turns[run->turn_count++].name = member->name;
        run->answers += !admits;
    }
    return NULL;
}

static size_t turns_left(const struct run *run)
{
    size_t left = 0;
    for (size_t i = 0; i < run->turn_count; i++)
        left += !run->turns[i].is_done;
    return left;
}

struct error *fleet_query(const struct query *query, const struct queried_fleet *fleet,
                          struct query_result *result)
{
    AUTO(run_release) struct run run = { query, result, .asked = names_new() };
    open_logs(&run, fleet->logs);
    /* libpcp's own 5 s would hold up every panel while one host is down. */
    setenv("PMCD_CONNECT_TIMEOUT", "2", false);
    for (size_t done = 0; done < fleet->agents.count; done += MAX_WORKERS)
        TRY(run_workers(&run, fleet->agents.items + done,
                        MIN(fleet->agents.count - done, MAX_WORKERS)));
    TRY(plan_turns(&run));
    for (size_t left; (left = turns_left(&run));)
        TRY(run_workers(&run, NULL, MIN(left, MIN(fleet->processes, MAX_WORKERS))));
    if (!run.answers && names_count(result->problems) > 1)
        return error_new(ERROR_BUSY, "%s", names_text(result->problems, 1));
    return NULL;
}

struct window fleet_query_span(const struct queried_fleet *fleet)
{
    AUTO(query_result_release) struct query_result unused = query_result_new();
    AUTO(run_release) struct run run = { .result = &unused };
    open_logs(&run, fleet->logs);
    struct window span = { 0 };
    if (run.archives.all.count)
        span = archives_span(&run.archives);
    if (fleet->agents.count) {
        span.end_ns = clock_wall_ns();
        span.start_ns = span.start_ns ?: span.end_ns - NS_PER_HOUR;
    }
    return span;
}
