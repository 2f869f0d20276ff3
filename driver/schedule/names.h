// What a schedule's JSON calls things. No name repeats in a list.
#ifndef TEXC_DRIVER_SCHEDULE_NAMES_H
#define TEXC_DRIVER_SCHEDULE_NAMES_H

#include "passes/schedule/scheduler.h"

// NULL stands for what cannot be named.
typedef LIST(const char *) ChoiceNames;

ChoiceNames name_stages(Context *context, StageList stages);
ChoiceNames name_scheduled_stages(const ScheduledProgram *scheduled);
ChoiceNames name_vars(Context *context, VarList vars);
// Of the nest's first accesses, where they can be packed.
ChoiceNames name_packs(const Nest *nest);
// Of the values of Packing.
ChoiceNames name_packings(void);

#endif
