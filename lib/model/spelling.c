#include "model/spelling.h"

#include "base/memory.h"
#include "base/spell.h"
#include "base/text.h"
#include "model/labels.h"

#include <ctype.h>

static char mark_of(const struct frame *frame)
{
    static const char marks[FUNCTION_KIND_COUNT] = {
        [FUNCTION_KIND_KERNEL] = 'k',
        [FUNCTION_KIND_SCRIPT] = 'j',
        [FUNCTION_KIND_JIT] = 'j',
        [FUNCTION_KIND_WAKER] = 'w',
    };
    if (frame->flags & FRAME_IS_OTHER_SIDE)
        return 'w';
    if (frame->flags & FRAME_IS_INLINED)
        return 'i';
    return frame->flags & FRAME_IS_UNMARKED ? '\0' : marks[frame->function.kind];
}

void spelling_add(struct buffer *out, const struct frame *frame)
{
    const struct function *function = &frame->function;
    bool shows_line = frame->flags & FRAME_SHOWS_LINE;
    frame_add_name(out, function->name);
    if (function->file && (shows_line || function->kind == FUNCTION_KIND_SCRIPT)) {
        uint32_t line = shows_line && frame->line ? frame->line : function->first_line;
        buffer_add_text(out, " (");
        frame_add_name(out, function->file);
        if (line) {
            buffer_add_char(out, ':');
            spell_u64(out, line);
        }
        buffer_add_char(out, ')');
    }
    char mark = mark_of(frame);
    if (mark)
        buffer_add(out, (char[]){ '_', '[', mark, ']' }, strlen(FRAME_KERNEL_MARK));
}

void spelling_add_group(struct buffer *out, const char *label, const char *value)
{
    if (!value && text_equal(label, LABEL_CONTAINER))
        buffer_add_text(out, FRAME_NO_CONTAINER);
    else
        buffer_printf(out, "[%s %s]", value ? label : "no", value ?: label);
}

bool spelling_is_group(const char *text)
{
    if (*text != '[' || !text_ends_with(text, "]"))
        return false;
    char first[16], second[16] = "";
    if (sscanf(text, "[%15[a-z]%*[ ]%15[^]]", first, second) < 2)
        return text_equal(text, FRAME_NO_CONTAINER);
    return frame_is_of_tasks(text) || label_is_known(text_equal(first, "no") ? second : first);
}

/* Where the file starts in "name (file". It may have parentheses of its own, as may the name. */
static const char *find_file(const char *frame, const char *end)
{
    const char *nearest = NULL;
    int depth = 0;
    for (const char *at = end - 1; at > frame + 1; at--) {
        bool opens = *at == '(' && at[-1] == ' ';
        nearest = nearest || !opens ? nearest : at + 1;
        if (opens && !depth)
            return at + 1;
        depth += (*at == ')') - (*at == '(' && depth);
    }
    return nearest;
}

static void find_place(const char *frame, struct spelling *parts)
{
    const char *end = frame + parts->function_length;
    if (end == frame || end[-1] != ')')
        return;
    const char *digits = end - 1;
    while (digits > frame && isdigit((unsigned char)digits[-1]))
        digits--;
    if (digits == end - 1 || end - digits > 10 || digits == frame || digits[-1] != ':')
        return;
    if (!(parts->file = find_file(frame, digits - 1)))
        return;
    parts->function_length = parts->file - strlen(" (") - frame;
    parts->file_length = digits - 1 - parts->file;
    parts->line = strtoul(digits, NULL, 10);
}

struct spelling spelling_of(const char *frame, size_t length)
{
    struct spelling parts = { .function_length = length };
    if (length > 4 && frame[length - 1] == ']' && memcmp(frame + length - 4, "_[", 2) == 0 &&
        frame[length - 2] && strchr("kijw", frame[length - 2])) {
        parts.mark = frame[length - 2];
        parts.function_length -= 4;
    }
    parts.unmarked_length = parts.function_length;
    find_place(frame, &parts);
    return parts;
}

static const char *address_in(const char *text)
{
    const char *plus = strrchr(text, '+');
    return plus && text_starts_with(plus, "+0x") ? plus + 1 : NULL;
}

uint64_t spelling_address(const char *text)
{
    const char *address = address_in(text);
    return address ? strtoull(address, NULL, 16) : 0;
}

static bool is_compiled_source(const char *file)
{
    static const char *const extensions[] = { ".c",   ".h",   ".cc",  ".cpp", ".cxx", ".hh",
                                              ".hpp", ".hxx", ".tcc", ".inc", ".def", ".S",
                                              ".s",   ".rs",  ".go",  ".f90", ".zig" };
    const char *extension = strrchr(text_basename(file), '.');
    for (size_t i = 0; extension && i < COUNT_OF(extensions); i++)
        if (text_equal(extension, extensions[i]))
            return true;
    return false;
}

static enum function_kind kind_of_word(const char *name)
{
    static const char *const states[] = {
        FRAME_TRUNCATED,      FRAME_OVERFLOW,       FRAME_UNSAMPLED,    FRAME_STACKLESS,
        FRAME_NATIVE_CODE,    FRAME_UNKNOWN_HOLDER, FRAME_STILL_ASLEEP, FRAME_OTHER_PROCESS,
        FRAME_OUTSIDE_TARGET, FRAME_TIMER,          FRAME_INTERRUPT
    };
    if (*name != '[')
        return text_ends_with(name, ")") && strstr(name, FRAME_THREAD_ID) ? FUNCTION_KIND_THREAD
                                                                          : FUNCTION_KIND_NATIVE;
    for (size_t i = 0; i < COUNT_OF(states); i++)
        if (text_equal(name, states[i]))
            return FUNCTION_KIND_STATE;
    static const char *const of_dumps[] = { FRAME_WAITS_FOR,  FRAME_LOCK,     FRAME_HOLDER,
                                            FRAME_DESCRIPTOR, FRAME_DEADLOCK, FRAME_UNINTERRUPTIBLE,
                                            FRAME_STOPPED,    FRAME_RUNNING };
    for (size_t i = 0; i < COUNT_OF(of_dumps); i++)
        if (text_starts_with(name, of_dumps[i]))
            return FUNCTION_KIND_STATE;
    if (text_equal(name, FRAME_AWAITED_TASK) || text_equal(name, FRAME_LATE) ||
        text_equal(name, FRAME_UNREADABLE))
        return FUNCTION_KIND_SCRIPT;
    if (frame_is_waiting(name) || frame_is_transfer(name) || frame_starts_other_side(name))
        return FUNCTION_KIND_STATE;
    return spelling_is_group(name) ? FUNCTION_KIND_GROUP : FUNCTION_KIND_NATIVE;
}

bool spelling_is_state(const char *text)
{
    return kind_of_word(text) == FUNCTION_KIND_STATE;
}

static enum function_kind kind_of(const struct function *function, char mark)
{
    if (mark == 'k' || mark == 'w')
        return mark == 'k' ? FUNCTION_KIND_KERNEL : FUNCTION_KIND_WAKER;
    if (mark == 'j')
        return function->file ? FUNCTION_KIND_SCRIPT : FUNCTION_KIND_JIT;
    if (function->file)
        return is_compiled_source(function->file) ? FUNCTION_KIND_NATIVE : FUNCTION_KIND_SCRIPT;
    return mark ? FUNCTION_KIND_NATIVE : kind_of_word(function->name);
}

struct frame spelling_parse(char *text)
{
    struct spelling parts = spelling_of(text, strlen(text));
    struct frame frame = { .function.name = text };
    text[parts.unmarked_length] = '\0';
    /* Only a place that would be spelled the same again. */
    if (parts.file_length && parts.file[parts.file_length + 1] != '0') {
        text[parts.function_length] = text[parts.file + parts.file_length - text] = '\0';
        frame.function.file = parts.file;
        frame.line = parts.line;
        frame.flags |= FRAME_SHOWS_LINE;
    }
    frame.function.kind = kind_of(&frame.function, parts.mark);
    if (parts.mark == 'i')
        frame.flags |= FRAME_IS_INLINED;
    if (!parts.mark && frame.function.kind == FUNCTION_KIND_SCRIPT)
        frame.flags |= FRAME_IS_UNMARKED;
    if (*text == '[' &&
        (text_equal(text, FRAME_UNKNOWN) || (address_in(text) && text_ends_with(text, "]"))))
        frame.flags |= FRAME_IS_UNNAMED;
    return frame;
}
