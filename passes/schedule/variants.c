// The ways to see a stage as a nest: with other variables, or with fewer lanes.
#include "passes/analysis.h"
#include "passes/rewrites.h"
#include "passes/schedule/scheduler.h"
#include "passes/substitute.h"

// In m + 4*w, outputs share their loads only with those 4 apart. Splitting m makes those
// neighbours. Returns the stage so split, or NULL.
static Stage *split_dilated_output(const Program *program, const Nest *nest) {
    EACH (access, nest->accesses) {
        if (!access->windowed)
            continue;
        EACH (subscript, padded_load(access->operand)->indices) {
            VarSet vars = window_of(nest, *subscript).vars;
            if (count_vars(vars) != 2 || first_var(vars) >= nest->outputs)
                continue;
            const Var *output = nest->vars.items[first_var(vars)];
            const Var *tap = nest->vars.items[first_var(without_first(vars))];
            int64_t dilation =
                abs64(index_coefficient(*subscript, tap) / index_coefficient(*subscript, output));
            if (dilation > 1 && output->extent % dilation == 0 && nest->vars.count < MAX_RANK) {
                Stage *split = duplicate(nest->context, nest->stage, 1, sizeof(Stage));
                split_var(program, split, output, dilation);
                return split;
            }
        }
    }
    return NULL;
}

// In an image whose channels are interleaved, only its edges keep a row's pixels and their channels
// from being one variable. Returns the stage with the two joined, or NULL.
static Stage *join_short_axis(const Nest *nest) {
    Context *context = nest->context;
    const Access *store = store_of(nest);
    if (store->by_stride.count < 2 || nest->serial)
        return NULL;
    int low = store->by_stride.items[0], high = store->by_stride.items[1];
    int64_t length = nest->extent[low];
    bool joins = 2 * length <= nest->lanes;
    EACH (access, nest->accesses)
        joins &= access->stride[high] == length * access->stride[low] &&
                 !has_var(access->nonaffine, high) && !has_var(access->nonaffine, low);
    EACH (condition, nest->conditions)
        joins &= !has_var(condition->uses, low);
    if (!joins)
        return NULL;

    const Var *outer = nest->vars.items[high], *inner = nest->vars.items[low];
    const Var *both = var_new(context, format(context, "%.12s%.12s", outer->name, inner->name),
                              outer->extent * length, 0);
    Substitution joining = {.context = context};
    rebind(&joining, outer, index_div(context, index_var(context, both), length),
           LIST_OF(VarList, &both, 1));
    rebind(&joining, inner, index_mod(context, index_var(context, both), length), (VarList){0});
    Stage *joined = duplicate(context, nest->stage, 1, sizeof(Stage));
    substitute_stage(&joining, joined);
    return joined;
}

const Nest *joined_nest(const Scheduler *scheduler, Nest setting, const Stage *stage) {
    Stage *joined = duplicate(setting.context, stage, 1, sizeof *stage);
    simplify_stage(scheduler->program, joined);
    join_contiguous_loops(scheduler->program, joined);
    return nest_of(setting, joined);
}

// Whether the elements of some access are contiguous only in runs that would leave a quarter or
// more of the lanes idle. One that is dwarfed by another does not matter.
static bool has_short_runs(const Nest *nest) {
    enum { DWARFED = 64 };
    int64_t largest = 0;
    EACH (access, nest->accesses)
        largest = max64(largest, access->tensor->is_constant ? 0 : access->tensor->size);
    EACH (access, nest->accesses) {
        int64_t run =
            access->by_stride.count > 0 ? nest->extent[access->by_stride.items[0]] : nest->lanes;
        if (!access->tensor->is_constant && access->tensor->size > largest / DWARFED &&
            4 * run <= 3 * round_up(run, nest->lanes) &&
            round_up(run, nest->lanes / 2) < round_up(run, nest->lanes))
            return true;
    }
    return false;
}

// Whether some variable has to go an element at a time, or may as well.
static bool suits_scalars(const Nest *nest) {
    // The estimate does not know how short a scatter's windows are, so it cannot be left to choose.
    for (int v = 0; v < nest->vars.count && leading_vars(nest); v++)
        if (!has_var(nest->serial, v) && 2 * nest->extent[v] >= nest->lanes &&
            !has_var(nest->bounding, v))
            return false;
    EACH (access, nest->accesses)
        if (access->position->has_data && (access->nonaffine == access->uses || nest->open))
            return true;
    return nest->serial &&
           (nest->stage->is_in_order || store_of(nest)->stride[nest->outputs - 1] != 1);
}

static Nest setting_for(const Scheduler *scheduler, const Stage *stage, const char *variant,
                        int lanes) {
    Nest setting = scheduler->setting;
    setting.role = stage->tensor->is_constant ? ROLE_SETUP : ROLE_STEP;
    // A region shares out its blocks, so each member has one thread, unless it has nothing but
    // steps.
    if (setting.role == ROLE_STEP && (!stage->region || stage->region->shares_steps))
        setting.threads = scheduler->options->threads;
    setting.variant = variant;
    setting.lanes = lanes;
    return setting;
}

static const Nest *variant_of(const Scheduler *scheduler, const Stage *stage, const char *variant,
                              int lanes) {
    return joined_nest(scheduler, setting_for(scheduler, stage, variant, lanes), stage);
}

NestList nests_of(const Scheduler *scheduler, const Stage *stage) {
    Context *context = scheduler->program->context;
    const Nest *plain = variant_of(scheduler, stage, "plain", 0);
    NestList nests = {0};
    bool has_no_vector = plain->serial && plain->serial == all_vars(plain);
    if (has_no_vector || suits_scalars(plain))
        PUSH(context, nests, variant_of(scheduler, stage, "scalar", 1));
    if (has_no_vector)
        return nests;
    PUSH(context, nests, plain);
    const Stage *dilated = split_dilated_output(scheduler->program, plain);
    if (dilated && !plain->serial)
        PUSH(context, nests, nest_of(setting_for(scheduler, stage, "dilated", 0), dilated));
    const Stage *interleaved = join_short_axis(plain);
    if (interleaved)
        PUSH(context, nests, variant_of(scheduler, interleaved, "interleaved", 0));
    // Below 256 bits, a vector is no faster to load, mask or shuffle for being narrower.
    if (plain->target->vector_bytes > 32 && (has_short_runs(plain) || plain->open))
        PUSH(context, nests, variant_of(scheduler, stage, "half_vectors", plain->lanes / 2));
    return nests;
}
