#include "bench/model/timings.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "frontend/frontend.h"

StageRace *new_race(Context *context, const char *source, const char *cpu, int threads,
                    const CostConstants *costs) {
    StageRace *race = NEW(context, StageRace);
    Compilation *compilation = &race->compilation;
    race->source = source;
    *compilation = (Compilation){
        .context = context,
        .source = read_text(context, (Source){source, strlen(source)}, &(ReadOptions){0}),
        .options = {.cpu = cpu, .threads = threads}};
    begin_compilation(compilation);
    simplify_compilation(compilation);
    race->scheduled = schedule_program(compilation->program, &compilation->passes);
    if (race->scheduled->stages.count != 1)
        return NULL;
    Scheduler scheduler = race->scheduled->scheduler;
    scheduler.setting.costs = costs;
    race->nests = nests_of(&scheduler, race->scheduled->stages.items->stage);
    return race;
}

static const char *name_of(const Nest *nest, int var) {
    return var < 0 ? "-" : nest->vars.items[var]->name;
}

void print_race(const StageRace *race) {
    printf("race %d %s\n", race->compilation.passes.threads, race->source);
    EACH (timed, race->timed) {
        const Nest *nest = timed->nest;
        const Schedule *schedule = &timed->schedule;
        printf("%.4g %d %d ", timed->cycles, nest->lanes, schedule->workers);
        for (int a = 0; a < MAX_PACKS; a++)
            printf("%d", schedule->packing[a]);
        printf("%s", schedule->prefetches ? "p" : "");
        printf(" %s %s", name_of(nest, schedule->vector), name_of(nest, schedule->shared));
        for (const int *v = schedule->order; v < schedule->order + nest->vars.count; v++)
            printf(" %s:%" PRId64 ":%" PRId64, name_of(nest, *v), schedule->tile[*v],
                   schedule->block[*v]);
        printf("\n");
    }
}

static const char *next_word(char **rest) {
    const char *word = strsep(rest, " :");
    return word ? word : "";
}

static int64_t next_number(char **rest) {
    return strtoll(next_word(rest), NULL, 10);
}

static int next_var(const Nest *nest, char **rest) {
    const char *name = next_word(rest);
    int var = nest->vars.count - 1;
    while (var >= 0 && strcmp(name, name_of(nest, var)) != 0)
        var--;
    return var;
}

// False if the line is not a schedule of this nest.
static bool read_schedule(const Nest *nest, char *rest, TimedSchedule *timed) {
    *timed = (TimedSchedule){.nest = nest, .cycles = strtod(next_word(&rest), NULL)};
    Schedule *schedule = &timed->schedule;
    if (next_number(&rest) != nest->lanes)
        return false;
    schedule->workers = (int)next_number(&rest);
    const char *packs = next_word(&rest);
    for (int a = 0; a < MAX_PACKS && isdigit(packs[a]); a++)
        schedule->packing[a] = (Packing)(packs[a] - '0');
    schedule->prefetches = strchr(packs, 'p') != NULL;
    schedule->vector = next_var(nest, &rest);
    schedule->shared = next_var(nest, &rest);
    for (int i = 0; i < nest->vars.count; i++) {
        int v = schedule->order[i] = next_var(nest, &rest);
        if (v < 0)
            return false;
        schedule->tile[v] = next_number(&rest);
        schedule->block[v] = next_number(&rest);
        if (schedule->tile[v] < 1 || schedule->block[v] < schedule->tile[v])
            return false;
    }
    return !rest;
}

static bool add_schedule(Context *context, StageRace *race, const char *line) {
    TimedSchedule timed;
    EACH (nest, race->nests)
        if (read_schedule(*nest, format(context, "%s", line), &timed)) {
            PUSH(context, race->timed, timed);
            return true;
        }
    return false;
}

int read_timings(Context *context, const char *path, const CostConstants *costs,
                 StageRaces *races) {
    char *cpu = format(context, "%s", basename(path));
    cpu[strcspn(cpu, ".")] = '\0';
    char *rest = format(context, "%s", read_file(context, path).chars), *line;
    StageRace *race = NULL;
    int stale = 0;
    while ((line = strsep(&rest, "\n"))) {
        if (strncmp(line, "race ", 5) == 0) {
            line += 5;
            int threads = (int)next_number(&line);
            race = new_race(context, line, cpu, threads, costs);
        } else if (*line && *line != '#') {
            bool fits = race && add_schedule(context, race, line);
            stale += !fits;
            if (fits && race->timed.count == 1)
                PUSH(context, *races, race);
        }
    }
    return stale;
}

int run_tool(void (*work)(void *invocation), char **argv) {
    Invocation invocation = {context_new(), argv + 1};
    const Fault *fault = attempt(invocation.context, work, &invocation);
    if (fault)
        (void)fprintf(stderr, "%s: %s %s\n", argv[0], fault->place, fault->message);
    context_free(invocation.context);
    return fault ? 2 : 0;
}
