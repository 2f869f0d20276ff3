// Prints JSON on standard output. `key` is NULL at the top and inside an array.
#ifndef TEXC_CLI_JSON_H
#define TEXC_CLI_JSON_H

#include <stdbool.h>

typedef struct {
    int depth;
    bool needs_comma;
} Json;

// `bracket` is one of {[ to open and one of }] to close.
void json_open(Json *json, const char *key, char bracket);
void json_close(Json *json, char bracket);
// NULL, NaN and the infinities are null.
void json_string(Json *json, const char *key, const char *value);
void json_number(Json *json, const char *key, double value);
// A measurement, without the digits that mean nothing.
void json_figure(Json *json, const char *key, double value);
void json_bool(Json *json, const char *key, bool value);

#endif
