#include "import/terminal.h"

#include "base/memory.h"

#include <regex.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    EXAMINED_BYTES = 256
};

struct shape {
    const char *pattern;
    regex_t regex;
    bool compiled;
};

static bool has_shape(struct shape *shape, struct field line)
{
    if (!shape->compiled &&
        regcomp(&shape->regex, shape->pattern, REG_EXTENDED | REG_NOSUB | REG_ICASE))
        out_of_memory();
    shape->compiled = true;
    char start[EXAMINED_BYTES];
    snprintf(start, sizeof(start), "%.*s", (int)MIN(line.length, sizeof(start)), line.text);
    return regexec(&shape->regex, start, 0, NULL, 0) == 0;
}

bool terminal_is_prompt(struct field line)
{
    static struct shape prompt = {
        .pattern = "^(\033[][].*[@~].*[$#%](\033\\[[0-9;]*m)?( |$)|(\\([^)]*\\) )?("
                   "[^ @]+@[^ ]+( [^ ]+)?( \\([^ ]*\\))? ?[$#%>]( |$)|" /* root@web1:~# */
                   "([^ ]+:)?[~/][^ ]* ?[$#]( |$)|"                     /* web1:/tmp $ */
                   "-?[a-z]*sh-[0-9.]+[$#]( |$)|"                       /* bash-5.2$ */
                   "([$%+]|\u276f|\u279c) |\\$$|"
                   "(PS )?[A-Z]:\\\\[^>]*>|PS /[^>]*>))",
    };
    static const char signs[] = "$#%>+\033\xe2";
    bool has_sign = false;
    for (size_t i = 0; i < MIN(line.length, EXAMINED_BYTES) && !has_sign; i++)
        has_sign = memchr(signs, line.text[i], sizeof(signs) - 1);
    return has_sign && has_shape(&prompt, line);
}

bool terminal_is_message(struct field line)
{
    static struct shape message = {
        .pattern = "(^| )[0-9]{1,2}:[0-9]{2}(:[0-9]{2})?([ +-]|$)|" /* a time of day */
                   "^[^(<]*[a-z)]: +[^ ]+ [^ ]|[a-z] [a-z0-9]+:$|^[a-z]+:$|"
                   "^\\[?(error|warning|fatal|info|usage)[]:]|"
                   "^(Script (started|done)|Connection to|Welcome to|Linux [^ ]+ [0-9]) ?",
    };
    return (memchr(line.text, ' ', line.length) || field_ends_with(line, ":")) &&
           has_shape(&message, line);
}
