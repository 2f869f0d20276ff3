// The results as tables for people.
#include <math.h>

#include "cli/bench/results.h"
#include "cli/table.h"
#include "cli/text.h"

static const char *figure(Scope *scope, double value, int decimals, const char *unit) {
    return isfinite(value) ? scope_format(scope, "%.*f%s", decimals, value, unit) : "-";
}

static const char *duration(Scope *scope, double seconds) {
    return isfinite(seconds) ? seconds_text(scope, seconds) : "-";
}

static const char *time_or_outcome(Scope *scope, const Score *score) {
    return score->outcome == OUTCOME_WRONG ? "WRONG" : duration(scope, score->timing.median);
}

static void print_single(Scope *scope, const Result *result, int score_count) {
    printf("%s: %.4g MFLOP, %s in and out, %d thread%s\n\n", printable(scope, result->path),
           result->flops * 1e-6, bytes_text(scope, result->bytes), result->threads,
           result->threads == 1 ? "" : "s");
    Table *table = table_new(scope, "lrrrrrrl", 1 + score_count);
    table_add(table, (const char *[]){"", "median", "spread", "time/texc", "GFLOP/s", "of peak",
                                      "compile", ""});
    for (const Score *score = result->scores; score < result->scores + score_count; score++)
        table_add(table, (const char *[]){score->name, time_or_outcome(scope, score),
                                          figure(scope, 100 * score->timing.spread, 1, "%"),
                                          figure(scope, score->ratio, 2, "x"),
                                          figure(scope, score->gflops, 1, ""),
                                          figure(scope, 100 * score->roofline_share, 0, "%"),
                                          duration(scope, score->compile_seconds),
                                          score->outcome == OUTCOME_TIMED ? score->remark : NULL});
    table_print(table);
    printf("\nThe measured peaks are %s GFLOP/s and, at this size, %s GB/s; %s binds.\n",
           figure(scope, result->roofline.flops_per_second * 1e-9, 0, ""),
           figure(scope, result->roofline.bytes_per_second * 1e-9, 0, ""),
           result->is_compute_bound ? "arithmetic" : "bandwidth");
}

enum { OWN_COLUMNS = 8 };

static void add_ranked_row(Scope *scope, Table *table, Results results, int rank) {
    const Result *result = &results.files[rank];
    const Score *texc = result->scores;
    const char **cells = ALLOCATE(scope, const char *, OWN_COLUMNS + results.score_count),
               **cell = cells;
    *cell++ = result->error ? "-" : scope_format(scope, "%d", rank + 1);
    *cell++ = result->path;
    *cell++ = result->error ? "ERROR" : time_or_outcome(scope, texc);
    if (!result->error) {
        *cell++ = figure(scope, 100 * texc->timing.spread, 1, "%");
        *cell++ =
            figure(scope, texc->timing.median / results.files[0].scores[0].timing.median, 2, "x");
        *cell++ = figure(scope, texc->gflops, 1, "");
        *cell++ = figure(scope, 100 * texc->roofline_share, 0,
                         result->is_compute_bound ? "% FMA" : "% mem");
        *cell++ = duration(scope, texc->compile_seconds);
        for (const Score *score = texc + 1; score < texc + results.score_count; score++)
            *cell++ =
                isfinite(score->ratio)
                    ? scope_format(scope, "%s %6.2fx", time_or_outcome(scope, score), score->ratio)
                    : time_or_outcome(scope, score);
    }
    table_add(table, cells);
}

static void print_ranking(Scope *scope, Results results) {
    int columns = OWN_COLUMNS + results.score_count - 1;
    const char *own[OWN_COLUMNS] = {"",          "file",    "texc",    "spread",
                                    "time/best", "GFLOP/s", "of peak", "compile"};
    const char **heading = ALLOCATE(scope, const char *, columns);
    char *alignment = ALLOCATE(scope, char, columns + 1);
    for (int i = 0; i < columns; i++) {
        heading[i] = i < OWN_COLUMNS ? own[i] : results.files[0].scores[i - OWN_COLUMNS + 1].name;
        alignment[i] = i == 1 ? 'l' : 'r';
    }
    Table *table = table_new(scope, alignment, 1 + results.file_count);
    table_add(table, heading);
    for (int rank = 0; rank < results.file_count; rank++)
        add_ranked_row(scope, table, results, rank);
    table_print(table);
}

void print_results(Scope *scope, Results results) {
    if (results.is_ranking)
        print_ranking(scope, results);
    else
        print_single(scope, results.files, results.score_count);
    for (const Result *result = results.files; result < results.files + results.file_count;
         result++)
        if (result->profile.stages) {
            printf("\nThe stages of %s:\n", printable(scope, result->path));
            print_profile(scope, result->profile);
        }
}
