// The search has two rounds: tiles.c finds the finalists, and search.c refines each.
#ifndef TEXC_PASSES_SCHEDULE_SEARCH_H
#define TEXC_PASSES_SCHEDULE_SEARCH_H

#include "passes/schedule/cost.h"

enum { FINALISTS = 16 };

// Fills in at least one tile, cheapest first by its instructions alone. Returns how many.
int find_finalists(const Nest *nest, Schedule finalists[FINALISTS]);
// Cheapest first.
ScheduleList find_schedules(const Nest *nest);
// More of them, for tuning.
ScheduleList find_schedules_to_time(const Nest *nest);
// Any legal one, for testing.
Schedule random_schedule(const Nest *nest, uint64_t *seed);

// Whether its sums round no worse than the search allows.
bool has_short_chains(const Nest *nest, const Schedule *schedule);
// An open variable has no blocks, so for accuracy its sums start afresh after this many tiles.
int64_t tiles_per_chain(const Nest *nest, const Schedule *schedule, int var);
void move_in_order(Schedule *schedule, int from, int to);

// choices.c
extern const Choices NO_CHOICES;
// Puts the nest's choices into a schedule.
void impose_choices(const Nest *nest, Schedule *schedule);
// Whether `values` of a variable are whole tiles of `tile`, or all that it has.
bool is_whole_tiles(const Nest *nest, int var, int64_t values, int64_t tile);
// The first variable whose fixed block the schedule's tile does not divide, or -1.
int find_uneven_block(const Nest *nest, const Schedule *schedule);

// layout.c: the nest with choices that fix how its largest constant is packed, if that is large.
const Nest *with_common_layout(const Nest *nest);

#endif
