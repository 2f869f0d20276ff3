// A table of text, printed in aligned columns.
#ifndef TEXC_CLI_TABLE_H
#define TEXC_CLI_TABLE_H

#include "cli/scope.h"

typedef struct Table Table;

// `alignment` has an l or an r for each column. `rows` is the most that it will have.
Table *table_new(Scope *scope, const char *alignment, int rows);
// Takes a cell for each column. NULL is empty.
void table_add(Table *table, const char *const *cells);
void table_print(const Table *table);

#endif
