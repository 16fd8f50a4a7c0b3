#include "query/selector.h"

#include "base/text.h"
#include "model/labels.h"

#include <ctype.h>

/* It takes all that RE2 does, whose patterns these are. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum {
    MAX_MATCHERS = 256,
    MAX_MATCH_STEPS = 1000000,
    MAX_MATCH_KIB = 16384,
};

struct parser {
    const char *text, *at;
};

static struct error *expected(const struct parser *parser, const char *what)
{
    return error_new(ERROR_USAGE,
                     "the selector needs %s at byte %td: write it as {label=\"value\", ...}", what,
                     parser->at - parser->text + 1);
}

static char peek(struct parser *parser)
{
    while (*parser->at == '#' || isspace((unsigned char)*parser->at))
        parser->at = *parser->at == '#' ? strchrnul(parser->at, '\n') : parser->at + 1;
    return *parser->at;
}

static bool accept(struct parser *parser, const char *token)
{
    bool found = peek(parser) && text_starts_with(parser->at, token);
    parser->at += found ? strlen(token) : 0;
    return found;
}

static bool is_quote(char c)
{
    return c && strchr("\"'`", c);
}

/* NULL if there is none. */
static char *take_name(struct parser *parser)
{
    if (isdigit((unsigned char)peek(parser)))
        return NULL;
    const char *start = parser->at;
    while (isalnum((unsigned char)*parser->at) || *parser->at == '_' || *parser->at == ':')
        parser->at++;
    return parser->at > start ? xstrndup(start, parser->at - start) : NULL;
}

static bool take_digits(struct parser *parser, size_t count, int base, uint32_t *number)
{
    char digits[9] = "";
    if (strspn(parser->at, base == 8 ? "01234567" : "0123456789abcdefABCDEF") < count)
        return false;
    memcpy(digits, parser->at, count);
    parser->at += count;
    *number = strtoul(digits, NULL, base);
    return true;
}

/* Those of Go. No label's value has a NUL. */
static bool take_escape(struct parser *parser, struct buffer *out)
{
    static const char letters[] = "abfnrtv\\\"'", meanings[] = "\a\b\f\n\r\t\v\\\"'";
    char c = *parser->at;
    const char *letter = c ? strchr(letters, c) : NULL;
    bool is_unicode = c == 'u' || c == 'U', is_hex = is_unicode || c == 'x';
    parser->at += letter || is_hex;
    uint32_t number = letter ? meanings[letter - letters] : 0;
    size_t digits = c == 'U' ? 8 : c == 'u' ? 4 : c == 'x' ? 2 : 3;
    if ((!letter && !take_digits(parser, digits, is_hex ? 16 : 8, &number)) || !number ||
        number > (is_unicode ? 0x10ffff : 0xff))
        return false;
    if (is_unicode)
        text_add_utf8(out, number);
    else
        buffer_add_char(out, (char)number);
    return true;
}

static struct error *take_string(struct parser *parser, char **out)
{
    char quote = peek(parser);
    if (!is_quote(quote))
        return expected(parser, "a value in quotes");
    AUTO(buffer_release) struct buffer value = { 0 };
    for (parser->at++; *parser->at != quote;) {
        if (!*parser->at || (*parser->at == '\n' && quote != '`'))
            return expected(parser, "a closing quote");
        char c = *parser->at++;
        if (c != '\\' || quote == '`')
            buffer_add_char(&value, c);
        else if (!take_escape(parser, &value))
            return expected(parser, "a second backslash or a known escape");
    }
    parser->at++;
    *out = buffer_take_text(&value);
    return NULL;
}

static struct error *compile(struct matcher *matcher)
{
    int fault;
    PCRE2_SIZE offset;
    matcher->pattern = pcre2_compile((PCRE2_SPTR)matcher->value, PCRE2_ZERO_TERMINATED,
                                     PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_DOTALL | PCRE2_UTF |
                                         PCRE2_NEVER_BACKSLASH_C,
                                     &fault, &offset, NULL);
    if (matcher->pattern)
        return NULL;
    PCRE2_UCHAR words[256];
    pcre2_get_error_message(fault, words, sizeof(words));
    return error_new(ERROR_USAGE, "the pattern for %.100s is wrong at byte %zu: %s", matcher->label,
                     offset + 1, words);
}

static struct error *take_matcher(struct parser *parser, struct matcher *matcher)
{
    bool is_quoted = is_quote(peek(parser));
    if (is_quoted)
        TRY(take_string(parser, &matcher->label));
    else if (!(matcher->label = take_name(parser)))
        return expected(parser, "a label's name");
    if (is_quoted && (peek(parser) == ',' || peek(parser) == '}')) {
        matcher->value = matcher->label;
        matcher->label = xstrdup(SELECTOR_NAME_LABEL);
        return NULL;
    }
    matcher->is_negated = peek(parser) == '!';
    bool is_pattern = accept(parser, "=~") || accept(parser, "!~");
    if (!is_pattern && !accept(parser, "=") && !accept(parser, "!="))
        return expected(parser, "=, !=, =~ or !~");
    TRY(take_string(parser, &matcher->value));
    return is_pattern ? compile(matcher) : NULL;
}

static struct error *take_matchers(struct parser *parser, struct selector *selector)
{
    while (!accept(parser, "}")) {
        if (selector->matchers.count == MAX_MATCHERS)
            return error_new(ERROR_USAGE, "a selector may have %d matchers", MAX_MATCHERS);
        struct matcher *matcher = ARRAY_PUSH(&selector->matchers);
        *matcher = (struct matcher){ 0 };
        TRY(take_matcher(parser, matcher));
        if (!accept(parser, ",") && peek(parser) != '}')
            return expected(parser, "a comma or }");
    }
    return NULL;
}

struct error *selector_parse(const char *text, struct selector *selector)
{
    struct parser parser = { text, text };
    char *name = take_name(&parser);
    if (name)
        *ARRAY_PUSH(&selector->matchers) = (struct matcher){
            .label = xstrdup(strchr(name, ':') ? SELECTOR_TYPE_LABEL : SELECTOR_NAME_LABEL),
            .value = name
        };
    if (!accept(&parser, "{"))
        return peek(&parser) ? expected(&parser, "{") : NULL;
    TRY(take_matchers(&parser, selector));
    return peek(&parser) ? expected(&parser, "its end") : NULL;
}

void selector_release(struct selector *selector)
{
    ARRAY_EACH (matcher, &selector->matchers) {
        free(matcher->label);
        free(matcher->value);
        pcre2_code_free(matcher->pattern);
    }
    free(selector->matchers.items);
}

DEFINE_AUTO(pcre2_match_data_free, pcre2_match_data *)
DEFINE_AUTO(pcre2_match_context_free, pcre2_match_context *)

static struct error *match_pattern(const struct matcher *matcher, const char *value, bool *matches)
{
    AUTO(pcre2_match_data_free) pcre2_match_data *data = pcre2_match_data_create(1, NULL);
    AUTO(pcre2_match_context_free) pcre2_match_context *limits = pcre2_match_context_create(NULL);
    if (!data || !limits)
        out_of_memory();
    pcre2_set_match_limit(limits, MAX_MATCH_STEPS);
    pcre2_set_heap_limit(limits, MAX_MATCH_KIB);
    int status =
        pcre2_match(matcher->pattern, (PCRE2_SPTR)value, strlen(value), 0, 0, data, limits);
    *matches = status >= 0;
    if (status >= PCRE2_ERROR_NOMATCH)
        return NULL;
    return error_new(ERROR_USAGE, "the pattern for %.100s takes too long to match: simplify it",
                     matcher->label);
}

struct error *selector_admits(const struct selector *selector, struct cursor set, bool is_partial,
                              bool *admits)
{
    *admits = true;
    ARRAY_EACH (matcher, &selector->matchers) {
        const char *value = labels_find(set, matcher->label);
        if (!value && is_partial)
            continue;
        bool matches = text_equal(value ?: "", matcher->value);
        if (matcher->pattern)
            TRY(match_pattern(matcher, value ?: "", &matches));
        if (!(*admits = matches != matcher->is_negated))
            break;
    }
    return NULL;
}
