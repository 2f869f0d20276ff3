// cJSON says only roughly where it stopped, and never why; it also cuts strings short at a bad
// escape. So a scan comes first, which names the usual mistakes and holds the tree to a sane size.
#include "frontend/json/document.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "frontend/place.h"

#define SPACE " \t\n"

enum { MAX_NESTING = 100, MAX_VALUES = 8 * MAX_NODES };

typedef struct {
    Context *context;
    const char *chars, *at;
    const char *previous; // the start of the token before
    int depth, values;
} Scanner;

static _Noreturn void refuse(const Scanner *scanner, const char *at, const char *message) {
    fail(scanner->context, FAULT_INPUT, place_in(scanner->context, scanner->chars, at), "%s",
         message);
}

static void scan_escape(Scanner *scanner) {
    const char *escape = scanner->at++;
    if (!escape[1] || !strchr("\"\\/bfnrtu", escape[1]))
        refuse(scanner, escape, "this is not an escape; a backslash is written \\\\");
    if (escape[1] != 'u')
        return;
    for (int i = 2; i < 6; i++)
        if (!escape[i] || !strchr("0123456789abcdefABCDEF", escape[i]))
            refuse(scanner, escape, "\\u needs four hexadecimal digits");
    if (strncmp(escape + 2, "0000", 4) == 0)
        refuse(scanner, escape, "a string may not hold \\u0000");
}

static void scan_string(Scanner *scanner) {
    const char *start = scanner->at;
    while (*++scanner->at != '"') {
        if (*scanner->at == '\\')
            scan_escape(scanner);
        else if (!*scanner->at)
            refuse(scanner, start, "the file ends inside this string; it may have been cut short");
        else if (*scanner->at == '\n')
            refuse(scanner, start, "this string does not end on its line");
    }
    scanner->at++;
}

static void scan_word(Scanner *scanner) {
    const char *start = scanner->at;
    if (*start == '/' || *start == '#')
        refuse(scanner, start, "JSON has no comments; a note can go in \"Msg\"");
    if (*start == '\'')
        refuse(scanner, start, "JSON strings need double quotes");
    if (*start & 0x80)
        refuse(scanner, start, "this character is not ASCII; is it a curly quote or a hard space?");

    size_t length = strspn(start, "+-.0123456789eE");
    static const char *const words[] = {"true", "false", "null"};
    for (int i = 0; i < COUNT_OF(words); i++)
        if (strncmp(start, words[i], strlen(words[i])) == 0)
            length = strlen(words[i]);
    if (length == 0 || *start == 'e' || *start == 'E')
        refuse(scanner, start, "expected a number, a string in double quotes, true, false or null");
    scanner->at += length;
}

static void scan_value(Scanner *scanner) {
    const char *start = scanner->at;
    if (*start == '"') {
        scan_string(scanner);
    } else if (*start == '{' || *start == '[') {
        scanner->depth++;
        scanner->at++;
    } else {
        scan_word(scanner);
    }
    if (!strchr("{[,:", *scanner->previous))
        refuse(scanner, start, "a comma or a colon is missing before this");
    scanner->values += *scanner->previous != ':';
    if (scanner->depth > MAX_NESTING || scanner->values > MAX_VALUES)
        fail(scanner->context, FAULT_LIMIT, place_in(scanner->context, scanner->chars, start),
             "JSON may nest %d levels deep and hold %d values", MAX_NESTING, MAX_VALUES);
}

static void scan_token(Scanner *scanner) {
    const char *start = scanner->at + strspn(scanner->at, SPACE);
    scanner->at = start;
    if (!*start)
        refuse(scanner, start, "the file ends before its last '}'; it may have been cut short");
    if (*start == '}' || *start == ']') {
        if (*scanner->previous == ',')
            refuse(scanner, scanner->previous, "JSON does not allow a trailing comma");
        scanner->depth--;
        scanner->at++;
    } else if (*start == ',' || *start == ':') {
        scanner->at++;
    } else {
        scan_value(scanner);
    }
    scanner->previous = start;
}

static void scan(Scanner *scanner) {
    scanner->at += strspn(scanner->at, SPACE);
    if (*scanner->at != '{')
        refuse(scanner, scanner->at,
               *scanner->at == '[' ? "the file must be one JSON object, not an array"
                                   : "there is text before the JSON object; remove it");
    scanner->previous = scanner->at;
    do
        scan_token(scanner);
    while (scanner->depth > 0);
    scanner->at += strspn(scanner->at, SPACE);
    if (*scanner->at)
        refuse(scanner, scanner->at, "there is text after the JSON object; remove it");
}

static void delete_tree(void *tree) {
    cJSON_Delete(tree);
}

const cJSON *parse_json_object(Context *context, Source source) {
    Scanner scanner = {.context = context, .chars = source.chars, .at = source.chars};
    scan(&scanner);

    // Every parse writes cJSON's global error pointer.
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const char *end = source.chars;
    pthread_mutex_lock(&lock);
    errno = 0;
    cJSON *tree = cJSON_ParseWithLengthOpts(source.chars, source.size + 1, &end, true);
    bool lacked_memory = errno == ENOMEM;
    pthread_mutex_unlock(&lock);

    if (!tree && lacked_memory)
        fail(context, FAULT_MEMORY, NULL, "out of memory while parsing JSON");
    if (!tree)
        refuse(&scanner, end, "this is not valid JSON");
    defer(context, delete_tree, tree);
    return tree;
}
