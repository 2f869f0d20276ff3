// One stage of a schedule's JSON, and the rules that make its choices legal.
#ifndef TEXC_DRIVER_SCHEDULE_STAGE_H
#define TEXC_DRIVER_SCHEDULE_STAGE_H

#include "driver/schedule/fields.h"

// The schedules of `nest` that keep the stage's choices. `searched` are those that were found
// without any.
Candidates follow_stage(Field stage, const Nest *nest, Candidates searched);

#endif
