#include "history/selection.h"

#include "base/text.h"
#include "collector/assembly.h"
#include "metrics/records.h"

struct selection selection_of(const struct request *keys, const struct filter *filter)
{
    return (struct selection){ keys, .window = WINDOW_OPEN,
                               .detail = filter ? filter_detail(filter) : (struct detail){ 0 } };
}

struct error *selection_add_word(struct request *keys, struct view *view, const char *word)
{
    AUTO(free) char *key = xstrndup(word, strcspn(word, "="));
    const char *value = word + strlen(key) + (word[strlen(key)] == '=');
    if (text_equal(key, "frames"))
        return view_set_frames(view, value);
    if (text_equal(key, "value"))
        return view_set_value(view, value);
    /* Those that are keys of a request too are checked as such. */
    bool is_key = !label_is_known(key) || text_equal(key, LABEL_PID) || text_equal(key, LABEL_TID);
    if (is_key)
        TRY(request_add_word(keys, word));
    if (label_is_known(key))
        return conditions_parse(&view->where, word);
    view->lines |= keys->lines;
    uint64_t others =
        keys->given & ~(1ULL << KEY_PID | 1ULL << KEY_TID | 1ULL << KEY_KIND | 1ULL << KEY_NAME |
                        1ULL << KEY_TITLE | 1ULL << KEY_COLORS | 1ULL << KEY_LINES);
    if (!others)
        return NULL;
    return error_new(ERROR_USAGE,
                     "%s= does not apply to what has been recorded: select by kind=, name=, --job, "
                     "-S, -T or one of the labels " LABEL_LIST,
                     request_key_name(__builtin_ctzll(others)));
}

void selection_take_conditions(struct selection *selection, struct filter *filter,
                               struct conditions *where)
{
    *where = filter->view.where;
    filter->view.where = (struct conditions){ 0 };
    selection->where = where;
    selection->detail = filter_detail(filter);
}

bool selection_names_processes(const struct selection *selection)
{
    return selection->where && selection->where->all.count;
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

const struct block_head *selection_head(const struct listed_job *job, const struct event *event)
{
    return event->block ?: event->detail && job->takes_detail ? event->detail : NULL;
}

static void read_text(const struct event *event, struct block *block)
{
    const char *text = event->text[METRIC_PARAM_STACK];
    /* A line break, which the agent never sends, would forge a line of folded text. */
    if (event->metric != METRIC_EVENT_SAMPLES || !*text || strpbrk(text, "\r\n"))
        return;
    struct block_stack stack = {
        .thread = { event->number[METRIC_PARAM_PID], event->number[METRIC_PARAM_TID],
                    event->text[METRIC_PARAM_THREAD], event->text[METRIC_PARAM_CGROUP],
                    event->text[METRIC_PARAM_CONTAINER] },
        .time_ns = event->time_ns,
        .count = event->number[METRIC_PARAM_COUNT],
        .weight = event->number[METRIC_PARAM_WEIGHT],
    };
    if (!record_ticks_parse(event->text[METRIC_PARAM_TICKS], stack.ticks))
        memset(stack.ticks, 0, sizeof(stack.ticks));
    block_of_text(&stack, text, block);
}

static void keep_admitted(const struct selection *selection, const struct listed_job *job,
                          struct block *block)
{
    AUTO(buffer_release) struct buffer set = { 0 };
    AUTO(free) struct {
        struct block_entry entry;
        bool is_known, is_admitted;
    } *of_thread = xcalloc(block->threads.count + 1, sizeof(*of_thread));
    size_t kept = 0;
    ARRAY_EACH (entry, &block->entries) {
        __auto_type latest = &of_thread[entry->thread];
        if (!latest->is_known || !block_same_labels(block, entry, &latest->entry))
            latest->is_admitted = conditions_admit(
                selection->where, block_labels(block, entry, job->id, job->host, &set));
        latest->entry = *entry;
        latest->is_known = true;
        if (latest->is_admitted)
            block->entries.items[kept++] = *entry;
    }
    block->entries.count = kept;
}

struct error *selection_read(const struct selection *selection, const struct listed_job *job,
                             const struct event *event, struct block *block)
{
    const struct block_head *head = selection_head(job, event);
    struct window window = selection->window;
    enum block_frames frames =
        selection->needs_only_names ? BLOCK_NO_FRAMES : assembly_frames_for(selection->detail);
    if (!head)
        read_text(event, block);
    else if (window_meets(window, head->start_ns, head->end_ns))
        TRY(block_decode(head, frames, block));
    for (size_t i = 0; head && i < block->entries.count; i++) {
        struct block_entry *entry = &block->entries.items[i];
        if (i < job->repeated_entries)
            entry->count = entry->weight = 0;
        entry->time_ns = block_time_in_job(entry->time_ns, job->started_ns);
    }
    block_cut(block, window.start_ns, window.end_ns);
    if (selection_names_processes(selection))
        keep_admitted(selection, job, block);
    return NULL;
}
