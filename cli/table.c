#include "cli/table.h"

#include <stdio.h>
#include <string.h>

#include "cli/text.h"

struct Table {
    Scope *scope;
    const char *alignment;
    int columns, cell_count;
    const char **cells;
    int *widths;
};

Table *table_new(Scope *scope, const char *alignment, int rows) {
    int columns = (int)strlen(alignment);
    Table *table = ALLOCATE(scope, Table, 1);
    *table = (Table){.scope = scope,
                     .alignment = alignment,
                     .columns = columns,
                     .cells = ALLOCATE(scope, const char *, rows *columns),
                     .widths = ALLOCATE(scope, int, columns)};
    return table;
}

void table_add(Table *table, const char *const *cells) {
    for (int column = 0; column < table->columns; column++) {
        const char *cell = printable(table->scope, cells[column] ? cells[column] : "");
        table->cells[table->cell_count++] = cell;
        if (character_count(cell) > table->widths[column])
            table->widths[column] = character_count(cell);
    }
}

static void print_row(const Table *table, const char *const *cells) {
    int owed = 0; // spaces, printed only if text follows them
    for (int column = 0; column < table->columns; column++) {
        int slack = table->widths[column] - character_count(cells[column]);
        int before = table->alignment[column] == 'r' ? slack : 0;
        owed += before;
        if (*cells[column]) {
            printf("%*s%s", owed, "", cells[column]);
            owed = 0;
        }
        owed += slack - before + 2;
    }
    putchar('\n');
}

void table_print(const Table *table) {
    for (int first = 0; first < table->cell_count; first += table->columns)
        print_row(table, table->cells + first);
}
