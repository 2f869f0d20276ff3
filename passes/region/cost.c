// An estimate for stages that have no schedules yet: their instructions, and the lines that they
// move. What a block is the first to touch comes from wherever the whole tensor lives, and the rest
// from the cache that holds all that a block touches.
#include <math.h>

#include "passes/region/group.h"
#include "passes/schedule/cost.h"

enum {
    MEMBER_CYCLES = 120,    // to start one, in each block
    ROW_CYCLES = 3,         // likewise, for each row that it writes
    PREFETCH_CYCLES = 1,    // for each line
    FOLD_INSTRUCTIONS = 10, // for the lanes of one sum
    MAX_TOUCHES = 8,        // tensors of a member that are counted
};

// A member's use of a tensor, in one block.
typedef struct {
    const Tensor *tensor;
    double lines, run_lines;
    uint64_t slopes; // a hash of how its axes follow the blocks
    double fresh;    // the share of the blocks in which it is not what the block before had
    bool is_local, is_store;
} Touch;

// What a member does in one block.
typedef struct {
    Touch items[MAX_TOUCHES]; // its store first
    int count;
    double whole_bytes; // of all those tensors
    double compute;     // cycles
} MemberWork;

// What they all do, on any number of threads.
typedef struct {
    const Scheduler *scheduler;
    const Group *group;
    MemberWork members[MAX_MEMBERS];
    double local_bytes;  // the most that a member touches
    double global_bytes; // of other tensors, in all
    double fresh_bytes;  // the part of those that the block before did not touch
    double stored_bytes; // of the largest that is an intermediate
} BlockWork;

// Completes a touch of these spans.
static Touch touch_of(const Group *group, Touch touch, const Span *axes) {
    const Tensor *tensor = touch.tensor;
    double run = type_size(tensor->type), bytes = run * span_points(axes, tensor->rank);
    bool is_run = true;
    int moving = 0; // the blocked variables up to the last that it depends on
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        run *= is_run ? (double)interval_length(axes[axis].range) : 1;
        is_run &= touch.is_local || tensor->is_constant ||
                  interval_length(axes[axis].range) >= tensor->shape[axis];
        for (int k = 0; k < group->blocking.count; k++)
            touch.slopes = touch.slopes * 1000003 + (uint64_t)axes[axis].slope[k];
        for (int k = moving; k < group->blocking.count; k++)
            moving = axes[axis].slope[k] != 0 ? k + 1 : moving;
    }
    touch.run_lines = ceil(fmax(run, 1) / CACHE_LINE_BYTES);
    touch.lines = bytes / fmax(run, 1) * touch.run_lines;
    touch.fresh = 1 / count_blocks(group, moving);
    return touch;
}

static double instruction_cycles(const Nest *setting, const Member *member) {
    const StageNode *node = member->node;
    const Stage *stage = node->stage;
    const Core *core = &setting->target->core;
    int bytes = type_size(compute_type((node->reduction ? node->reduction : stage->value)->type));
    int64_t lanes = setting->target->vector_bytes / bytes;
    double outputs = span_points(member->vars, stage->vars.count);
    double terms =
        span_points(member->vars + stage->vars.count, node->vars.count - stage->vars.count);
    bool copies = member->storage == COPIES_OUT;
    double instructions =
        outputs * (node->output_cost + copies + terms * node->term_cost) / (double)lanes;
    // Blocks along the vectors leave lanes idle, and short rows have to be started. A reduction may
    // do better with its terms in the lanes, which are then folded.
    int last = stage->tensor->rank - 1;
    int64_t row = last >= 0 ? interval_length(member->written[last].range) : 1;
    bool is_short =
        last >= 0 && row < stage->tensor->shape[last] && !is_fixed(member->written[last]);
    double folded = instructions + outputs * (node->output_cost + FOLD_INSTRUCTIONS);
    instructions *= is_short ? (double)round_up(row, lanes) / (double)row : 1;
    instructions = node->has_terms_in_rows ? fmin(instructions, folded) : instructions;
    return instructions * fmax((double)setting->target->vector_bytes / core->vector_bytes, 1) /
               core->fma_ports +
           (is_short ? ROW_CYCLES * outputs / (double)row : 0) + MEMBER_CYCLES * (1 + copies);
}

static MemberWork work_of(const Nest *setting, const Group *group, const Member *member) {
    const Tensor *own = member->node->stage->tensor;
    Touch store = {.tensor = own, .is_local = member->storage != STORES_WHOLE, .is_store = true};
    MemberWork work = {.items = {touch_of(group, store, member->written)}, .count = 1};
    if (member->storage == COPIES_OUT)
        work.items[work.count++] = touch_of(group, (Touch){own, .is_store = true}, member->copied);
    EACH (tensor, member->node->reads) {
        if (work.count == MAX_TOUCHES || *tensor == own)
            continue;
        Span axes[MAX_RANK];
        add_reads(group, member, *tensor, axes, true);
        work.items[work.count++] =
            touch_of(group, (Touch){*tensor, .is_local = has_local(group, *tensor)}, axes);
    }
    // A contraction loads each operand many times, unless its tiles can reuse it.
    double reloaded_lines = 0;
    EACH (touch, work) {
        work.whole_bytes += (double)tensor_bytes(touch->tensor);
        reloaded_lines += member->node->reduction && touch > work.items ? touch->lines : 0;
    }
    const Core *core = &setting->target->core;
    work.compute = instruction_cycles(setting, member) +
                   reloaded_lines * CACHE_LINE_BYTES / core->vector_bytes / core->load_ports;
    return work;
}

// Whether a member that runs before the m-th has brought it into the cache, by touching the same
// part.
static bool is_brought_before(const BlockWork *block, int m, const Touch *touch) {
    while (++m < block->group->count)
        EACH (earlier, block->members[m])
            if (earlier->tensor == touch->tensor && earlier->slopes == touch->slopes)
                return true;
    return false;
}

// Adds up the bytes of a member. What is in the cache already is then never fresh.
static void count_bytes(BlockWork *block, int m) {
    double local_bytes = 0;
    EACH (touch, block->members[m]) {
        const Tensor *tensor = touch->tensor;
        double bytes = touch->lines * CACHE_LINE_BYTES;
        if (touch->is_local)
            local_bytes += bytes;
        else if (!tensor->is_input && !is_pinned(tensor) && !tensor->is_constant)
            block->stored_bytes = fmax(block->stored_bytes, (double)tensor_bytes(tensor));
        if (touch->is_local || is_brought_before(block, m, touch))
            touch->fresh = 0;
        else
            block->global_bytes += bytes;
        block->fresh_bytes += bytes * touch->fresh;
    }
    block->local_bytes = fmax(block->local_bytes, local_bytes);
}

// Since it was last used, a caller's tensor has had to make way for all the others, and the
// workspace for the constants of the steps round this one.
static double resident_bytes(const Scheduler *scheduler, const MemberWork *work,
                             const Tensor *tensor) {
    const Nest *setting = &scheduler->setting;
    double cache = (double)setting->target->core.caches[CACHE_LEVELS - 1].bytes;
    return work->whole_bytes + (tensor->is_input || tensor->is_output
                                    ? scheduler->interface_bytes
                                    : fmin(setting->constant_bytes, cache / 2));
}

// What the blocks take, as a multiple of one, when they are shared out as tasks. The last task to
// end keeps the other workers waiting.
static double blocks_in_turn(const Group *group, double tasks, int workers) {
    double blocks = count_blocks(group, 0);
    if (group->blocking.count == 0 || workers == 1)
        return blocks / workers;
    return fmax(blocks / tasks * ceil(tasks / workers), blocks / workers + 0.3);
}

int64_t even_parts(int64_t blocks, int64_t wanted) {
    enum { MAX_RUN = 4096, MAX_TRIES = 64 }; // a longer chain of additions loses accuracy
    wanted = max64(wanted, ceil_div(blocks, MAX_RUN));
    for (int64_t parts = wanted; parts < min64(blocks, wanted + MAX_TRIES); parts++)
        if (blocks % parts == 0)
            return parts;
    return blocks;
}

// Turns the cost of a block into that of the region. A sum that blocks cut is left in parts, which
// are written and read again. More of them give the workers more tasks.
static GroupCost share_out(const BlockWork *block, GroupCost cost, int64_t parts) {
    const Nest *setting = &block->scheduler->setting;
    const Group *group = block->group;
    int k = first_cut(group), workers = cost.workers;
    double tasks = count_blocks(group, 0) / (k < 0 ? 1 : count_blocks(group, k) / (double)parts);
    double turns = blocks_in_turn(group, tasks, workers), part_bytes = 0;
    EACH_MEMBER (member, group)
        if (parts > 1 && is_cut_along(member, k))
            part_bytes += (double)parts * (double)tensor_bytes(member->node->stage->tensor);
    double folding =
        (1 + setting->costs->store) * part_bytes / CACHE_LINE_BYTES *
        (1 + sweep_cycles(setting, workers, block->members[0].whole_bytes + part_bytes, LONG_RUN)) /
        workers;
    double waking = workers > 1 ? setting->costs->wake * (parts > 1 ? 2 : 1) : 0;
    // The last cache is shared with others, and memory is worth saving too.
    double held_bytes = workers * block->local_bytes + block->stored_bytes + part_bytes;
    cost.cycles *= 1 + 0.02 * log2(1 + held_bytes / (double)setting->target->core.caches[1].bytes);
    cost.cycles = cost.cycles * turns + folding + waking;
    cost.traffic_cycles = cost.traffic_cycles * turns + waking;
    cost.parts = parts;
    return cost;
}

static GroupCost cost_of_block(const BlockWork *block, int workers) {
    const Nest *setting = &block->scheduler->setting;
    GroupCost cost = {.workers = workers};
    double bytes = block->local_bytes + block->global_bytes;
    double warm = sweep_cycles(setting, workers, bytes, LONG_RUN), all_warm = 0, all_cold = 0;
    for (const MemberWork *work = block->members; work < block->members + block->group->count;
         work++) {
        double moving = 0, cold = 0;
        EACH (touch, *work) {
            double lines = touch->lines * (touch->is_store ? setting->costs->store : 1);
            if (touch->fresh > 0)
                cold += touch->fresh * lines *
                        sweep_cycles(setting, workers,
                                     resident_bytes(block->scheduler, work, touch->tensor),
                                     fmin(touch->run_lines, LONG_RUN));
            moving += (1 - touch->fresh) * lines * warm;
        }
        cost.cycles += with_traffic(setting, work->compute, moving + cold);
        all_warm += with_traffic(setting, work->compute, moving);
        all_cold += cold;
    }
    // If the cache has room for the next block too, that comes in while all the members work.
    double room = 0.75 * (double)setting->target->core.caches[1].bytes;
    double ahead = with_traffic(setting, all_warm, all_cold) +
                   PREFETCH_CYCLES * block->fresh_bytes / CACHE_LINE_BYTES;
    cost.looks_ahead =
        block->group->count > 1 && bytes + block->fresh_bytes <= room && ahead < cost.cycles;
    cost.cycles = cost.looks_ahead ? ahead : cost.cycles;
    cost.traffic_cycles = cost.cycles - all_warm;
    return cost;
}

// With the best number of parts.
static GroupCost cost_on(const BlockWork *block, int workers) {
    int k = first_cut(block->group);
    int64_t blocks = k < 0 ? 0 : block->group->grids[k].count, parts = even_parts(blocks, 1);
    GroupCost one = cost_of_block(block, workers), best = share_out(block, one, parts);
    while (workers > 1 && parts < blocks) {
        parts = even_parts(blocks, 2 * parts);
        GroupCost cost = share_out(block, one, parts);
        best = cost.cycles < best.cycles ? cost : best;
    }
    return best;
}

GroupCost group_cost(const Scheduler *scheduler, const Group *group) {
    BlockWork block = {.scheduler = scheduler, .group = group};
    for (int m = 0; m < group->count; m++)
        block.members[m] = work_of(&scheduler->setting, group, &group->members[m]);
    for (int m = 0; m < group->count; m++)
        count_bytes(&block, m);
    int threads = scheduler->options->threads;
    GroupCost alone = cost_on(&block, 1), shared = threads > 1 ? cost_on(&block, threads) : alone;
    return shared.cycles < alone.cycles ? shared : alone;
}

bool is_worth_recomputing(const Scheduler *scheduler, const Group *group) {
    const Nest *setting = &scheduler->setting;
    const Member *member = &group->members[group->count - 1];
    const Stage *stage = member->node->stage;
    double blocks = count_blocks(group, 0);
    double repeated =
        1 - var_points(stage->vars) / (blocks * span_points(member->vars, stage->vars.count));
    double lines = (double)tensor_bytes(stage->tensor) / CACHE_LINE_BYTES;
    return !member->overlaps ||
           repeated * blocks * (instruction_cycles(setting, member) - MEMBER_CYCLES) <=
               (1 + setting->costs->store) * lines * sweep_cycles(setting, 1, INFINITY, LONG_RUN);
}
