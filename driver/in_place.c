// Whatever a stage's schedule, each element is stored once, after all that it needs has been read:
// partial sums wait in scratch memory, and a pack is made before its readers run.
#include "driver/in_place.h"

#include <limits.h>

#include "base/integers.h"
#include "passes/analysis.h"

enum { NO_TURN = -1, NEVER_FREE = INT_MAX };

static void note_stage(Context *context, const Map *turns, const Stage *stage, int turn) {
    int *first_write = map_get(turns, stage->tensor);
    if (first_write && *first_write == NO_TURN)
        *first_write = turn;

    const Index *written = element_position(context, stage->tensor, stage->store);
    EACH_NODE (load, context, stage_root(context, stage)) {
        if (load->op != OP_LOAD || !load->tensor->is_input)
            continue;
        int *last_read = map_get(turns, load->tensor);
        bool is_same = element_position(context, load->tensor, load->indices) == written &&
                       !stage->is_scatter &&
                       type_size(load->type) == type_size(stage->tensor->type);
        *last_read = is_same ? (int)max64(*last_read, turn) : NEVER_FREE;
    }
}

const int *buffer_turns(Context *context, const Program *program, const Plan *plan) {
    int inputs = program->inputs.count, count = inputs + program->outputs.count;
    int *turns = NEW_ARRAY(context, int, count);
    Map by_tensor = {0};
    for (int i = 0; i < count; i++) {
        turns[i] = NO_TURN;
        map_put(context, &by_tensor,
                i < inputs ? program->inputs.items[i] : program->outputs.items[i - inputs],
                &turns[i]);
    }
    // Neighbouring stages of one tensor share a turn, as they write different elements.
    int turn = 0;
    EACH (stage, program->stages) {
        turn += stage > program->stages.items && stage[-1]->tensor != stage[0]->tensor;
        note_stage(context, &by_tensor, *stage, turn);
    }
    EACH (step, plan->steps)
        EACH (tensor, step->late_reads)
            if ((*tensor)->is_input)
                *(int *)map_get(&by_tensor, *tensor) = NEVER_FREE;
    for (int i = 0; i < inputs; i++)
        turns[i] = turns[i] == NO_TURN ? NEVER_FREE : turns[i];
    return turns;
}
