/* What the reader of one input format is given, and what it provides. */
#pragma once

#include "import/options.h"
#include "lines/source.h"

/* The first lines that are not blank or comments, by which a format is recognised. */
struct head {
    const char *bytes; /* as they came, for binary formats */
    size_t size;
    ARRAY(struct field) lines;
};

struct reader {
    const char *path; /* for messages */
    int fd;
    struct source source;
    const struct head *head; /* its `bytes` last only until the first line is read */
    const struct input_options *options;
    struct input *input;
    struct profile *profile;       /* input->profile */
    ARRAY(name_id) stack;          /* the frames so far, innermost first */
    uint64_t stack_count;          /* that were read, even if then left out */
    double weight, weight_squares; /* of those that were single samples */
    bool timed;                    /* whether reader_add_sample() was told any time */
    uint64_t first_ns;
    double out_of_range; /* weight */
    struct buffer scratch;
    uint64_t bad_lines, first_bad_line;
    bool was_cut;
    struct buffer labels;          /* of the sample being read, if the view needs any */
    ARRAY(node_id) recorded_nodes; /* for each of the profile's, once it has a recording */
};

struct input_format {
    const char *name; /* for --from */
    const char *description;
    /* A format has one of these: a test, or a regular expression for a line that gives it away. */
    bool (*recognize)(const struct head *head);
    const char *signature;
    bool is_not_only_lines; /* it may be binary or JSON */
    const char *measure;    /* for reader_set_measure(), if it is always the same */
    /* Reads to the end. Source's failures and the lack of stacks are found by the caller. */
    struct error *(*read)(struct reader *reader);
};

extern const struct input_format bcc_input, bpftrace_input, dtrace_input, folded_input, gdb_input,
    hprof_input, jstack_input, ktap_input, perf_data_input, perf_input, pprof_input, stap_input,
    xperf_input, speedscope_input, cpuprofile_input, jcmd_input, eu_stack_input;

static inline bool reader_line(struct reader *reader, struct field *line)
{
    return source_line(&reader->source, line);
}

/* Counts the latest line, or `count` lines from `first` on, as unreadable. */
void reader_reject(struct reader *reader);
void reader_reject_lines(struct reader *reader, uint64_t first, uint64_t count);

/* Whether the latest line ends the file without a line break, and so may have been cut. */
static inline bool reader_may_be_cut(const struct reader *reader)
{
    return reader->source.lacks_last_break;
}

/* Drops the stack so far, as its outer frames are missing. */
static inline void reader_drop_cut_stack(struct reader *reader)
{
    reader->was_cut = true;
    reader->stack.count = 0;
}

/* Says what the file's numbers count, as profile_info does, or NULL. It is an error if an earlier
 * file counted something else. */
struct error *reader_set_measure(struct reader *reader, const char *measure);

/* Ends the input with an error about the depth of the stack. */
void reader_refuse_depth(struct reader *reader);

/* An error if the profile is past INPUT_MAX_PROFILE_BYTES. */
struct error *reader_check_size(const struct profile *profile);

/* Adds a caller to the stack. */
static inline void reader_push(struct reader *reader, name_id frame)
{
    if (reader->stack.count < INPUT_MAX_DEPTH)
        *ARRAY_PUSH(&reader->stack) = frame;
    else
        reader_refuse_depth(reader);
}

/* The frame for some text, spelled as frame_add_name() does. No text is [unknown]. */
name_id reader_frame(struct reader *reader, struct field text);

/* The same with a mark, which may be "". */
name_id reader_marked_frame(struct reader *reader, struct field text, const char *mark);

/* The root frame for a process, with its ids if those are wanted. 0 if nothing is known. */
name_id reader_process_frame(struct reader *reader, struct field name, struct field pid,
                             struct field tid);

static inline void reader_push_text(struct reader *reader, struct field text)
{
    reader_push(reader, reader_frame(reader, text));
}

/* Pushes a function, and those that follow it as function->inlined->inlined, each as `tidy` leaves
 * it. The first gets `mark`. */
void reader_push_inlined(struct reader *reader, struct field symbol, const char *mark,
                         struct field (*tidy)(struct field name));

/* Turns round the frames pushed since the stack had `first`, if they came outermost first. */
void reader_reverse_from(struct reader *reader, size_t first);

/* Makes the profile's recording the home of the samples. Its tree is then only for finding stacks,
 * until input_read() makes it anew. */
void reader_record(struct reader *reader);

/* Gives the next sample a label. */
void reader_label(struct reader *reader, const char *key, struct field value);

/* Adds weight to a node, and to the profile's steps if those are wanted. */
void reader_count(struct reader *reader, node_id leaf, double weight);

/* Counts the stack, and empties it. No frames are [unknown]. */
void reader_add(struct reader *reader, double weight);

/* The same for a single sample, if the time range admits it. `time_ns` is on any clock. */
#define READER_NO_TIME UINT64_MAX
void reader_add_sample(struct reader *reader, double weight, uint64_t time_ns);

/* Parses all of `text` as a count: digits, perhaps with a fraction and an exponent. */
bool reader_parse_count(struct field text, double *count);
