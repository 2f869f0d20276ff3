#include "frontend/text/lexer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ir/spelling.h"

#define DIGITS "0123456789"
#define NO_BREAK_SPACE "\xc2\xa0"

enum { MAX_SHOWN_BYTES = 60 };

static const char *skip_space(const char *at) {
    for (;;) {
        at += strspn(at, " \t\n\f");
        if (*at == '#')
            at += strcspn(at, "\n");
        else if (strncmp(at, NO_BREAK_SPACE, 2) == 0)
            at += 2;
        else
            return at;
    }
}

static const char *copy_of(Context *context, const Token *token) {
    size_t length = (size_t)(token->end - token->start);
    return memcpy(allocate(context, length + 1, 1), token->start, length);
}

static void scan_number(Context *context, Token *token) {
    const char *at = token->start + strspn(token->start, DIGITS), *whole_end = at;
    if (at[0] == '.' && at[1] != '.')
        at += 1 + strspn(at + 1, DIGITS);
    if (*at == 'e' || *at == 'E') {
        const char *exponent = at + 1 + (at[1] == '-' || at[1] == '+');
        if (strspn(exponent, DIGITS) > 0)
            at = exponent + strspn(exponent, DIGITS);
    }
    if (identifier_length(at) > 0)
        FAIL_AT(context, token->place, "a number runs into a name; a product is written 2*i");
    token->end = at;
    token->number = strtod(token->start, NULL);
    token->kind = at == whole_end ? TOKEN_INTEGER : TOKEN_NUMBER;
    if (isinf(token->number))
        FAIL_AT(context, token->place, "this number is too large; infinity is written inf");
    if (token->kind == TOKEN_INTEGER)
        token->integer = strtoll(token->start, NULL, 10);
    if (token->integer > MAX_INDEX_VALUE)
        fail(context, FAULT_LIMIT, place_text(context, token->place),
             "an integer may be at most 2^60; a float needs a point");
}

// The byte that the escape at `*at` stands for, or 0. Leaves `*at` on its last character.
static char scan_escape(const char **at) {
    const char *escape = ++*at;
    if (*escape == '"' || *escape == '\\')
        return *escape;
    if (*escape != 'x' || strspn(escape + 1, DIGITS "abcdefABCDEF") < 2)
        return 0;
    *at += 2;
    long byte = strtol((char[]){escape[1], escape[2], 0}, NULL, 16);
    return (char)(byte < 0x80 ? byte : 0);
}

static void scan_quoted_name(Context *context, Token *token) {
    LIST(char) name = {0};
    const char *at = token->start + 1;
    for (; *at != '"'; at++) {
        if (!*at || *at == '\n')
            FAIL_AT(context, token->place, "this quoted name does not end on its line");
        char byte = *at;
        if (byte == '\\')
            byte = scan_escape(&at);
        if (!byte)
            FAIL_AT(context, token->place, "the escapes are \\\", \\\\ and \\x01 to \\x7f");
        PUSH(context, name, byte);
    }
    PUSH(context, name, 0);
    token->kind = TOKEN_NAME;
    token->name = intern_string(context, name.items);
    token->end = at + 1;
}

static void scan_word(Context *context, Token *token) {
    token->end = token->start + identifier_length(token->start);
    token->name = intern_string(context, copy_of(context, token));
    token->kind = is_reserved_word(token->name) ? TOKEN_SYMBOL : TOKEN_NAME;
    if (strcmp(token->name, "inf") == 0 || strcmp(token->name, "nan") == 0) {
        token->kind = TOKEN_NUMBER;
        token->number = token->name[0] == 'i' ? INFINITY : NAN;
    }
}

// Any other character is a symbol too, and the parser says what it wanted instead.
static void scan_symbol(Token *token) {
    static const char *const long_symbols[] = {"...", "..", "<=", ">=", "==", "!="};
    token->kind = TOKEN_SYMBOL;
    for (int i = 0; i < COUNT_OF(long_symbols); i++) {
        size_t length = strlen(long_symbols[i]);
        if (strncmp(token->start, long_symbols[i], length) == 0) {
            token->end = token->start + length;
            return;
        }
    }
    do
        token->end++;
    while ((*token->end & 0xc0) == 0x80);
}

static Token token_after(Context *context, const Token *previous) {
    const char *at = skip_space(previous->end);
    Token token = {.start = at, .end = at};
    token.place = place_after(previous->place, previous->start, at);
    token.begins_line = token.place.line > previous->place.line;
    if (strspn(at + (*at == '.'), DIGITS) > 0)
        scan_number(context, &token);
    else if (*at == '"')
        scan_quoted_name(context, &token);
    else if (identifier_length(at) > 0)
        scan_word(context, &token);
    else if (*at)
        scan_symbol(&token);
    else // what is missing at the end belongs just after the last token
        token.place = place_after(previous->place, previous->start, previous->end);
    return token;
}

Lexer lexer_new(Context *context, const char *chars) {
    return (Lexer){context,
                   token_after(context, &(Token){.start = chars, .end = chars, .place = {1, 1}})};
}

Token lexer_second(const Lexer *lexer) {
    return token_after(lexer->context, &lexer->token);
}

Token lexer_take(Lexer *lexer) {
    Token taken = lexer->token;
    lexer->token = lexer_second(lexer);
    return taken;
}

bool lexer_sees(const Lexer *lexer, const char *spelling) {
    size_t length = (size_t)(lexer->token.end - lexer->token.start);
    return strlen(spelling) == length && memcmp(lexer->token.start, spelling, length) == 0;
}

bool lexer_accept(Lexer *lexer, const char *spelling) {
    bool is_there = lexer_sees(lexer, spelling);
    if (is_there)
        lexer_take(lexer);
    return is_there;
}

void lexer_expect(Lexer *lexer, const char *spelling) {
    if (!lexer_accept(lexer, spelling))
        lexer_fail(lexer, format(lexer->context, "'%s'", spelling));
}

const char *lexer_name(Lexer *lexer, const char *what) {
    if (lexer->token.kind != TOKEN_NAME)
        lexer_fail(lexer, what);
    return lexer_take(lexer).name;
}

double lexer_number(Lexer *lexer) {
    bool is_negative = lexer_accept(lexer, "-");
    if (lexer->token.kind != TOKEN_INTEGER && lexer->token.kind != TOKEN_NUMBER)
        lexer_fail(lexer, "a number");
    double number = lexer_take(lexer).number;
    return is_negative ? -number : number;
}

int64_t lexer_integer(Lexer *lexer) {
    Token digits = lexer_sees(lexer, "-") ? lexer_second(lexer) : lexer->token;
    if ((digits.kind != TOKEN_INTEGER && digits.kind != TOKEN_NUMBER) ||
        !is_exact_integer(digits.number))
        lexer_fail(lexer, "an integer");
    return (int64_t)lexer_number(lexer);
}

bool lexer_has_item(Lexer *lexer, int64_t count, const char *closer) {
    if (count > 0 && !lexer_sees(lexer, closer) && !lexer_accept(lexer, ","))
        lexer_fail(lexer, format(lexer->context, "',' or '%s'", closer));
    return !lexer_accept(lexer, closer);
}

void lexer_end_statement(const Lexer *lexer) {
    if (lexer->token.kind != TOKEN_END && !lexer->token.begins_line && !lexer_sees(lexer, ";"))
        lexer_fail(lexer, "the end of the line");
}

void lexer_fail(const Lexer *lexer, const char *what) {
    Context *context = lexer->context;
    const Token *token = &lexer->token;
    unsigned char first = (unsigned char)*token->start;
    const char *found = format(context, "'%s'", copy_of(context, token));
    if (token->kind == TOKEN_END)
        found = "the end of the file";
    else if (token->end - token->start > MAX_SHOWN_BYTES)
        found = token->kind == TOKEN_NAME ? "a name" : "a number";
    else if (first < ' ' || first == 0x7f)
        found = format(context, "the control character 0x%02x", first);
    else if (token->kind == TOKEN_SYMBOL && first >= 0x80)
        found = format(context, "%s, which is not ASCII", found);
    FAIL_AT(context, token->place, "expected %s, but found %s", what, found);
}
