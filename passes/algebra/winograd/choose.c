// Finds filters by their index structure, and rewrites those where the cost model gains by it.
#include <math.h>

#include "ir/simplify.h"
#include "passes/algebra/winograd/filter.h"
#include "passes/algebra/winograd/toom_cook.h"
#include "passes/analysis.h"
#include "passes/rewrites.h"
#include "passes/schedule/cost.h"
#include "passes/schedule/scheduler.h"

enum {
    MAX_TILE_POINTS = 36, // over both windows, whose errors multiply
    LARGE_WEIGHTS_BYTES = 16 << 20,
    CANDIDATES = 4, // that are scheduled in full
};

static const double least_gain = 1.12; // more than the cost model's usual error

static int count_subscripts_using(const Value *load, const Var *var) {
    int count = 0;
    EACH (subscript, load->indices)
        count += index_uses(*subscript, var);
    return count;
}

static void find_windows(Filter *filter) {
    filter->window_count = 0;
    for (int axis = filter->data->indices.count - 1;
         axis >= 0 && filter->window_count < MAX_WINDOWS; axis--) {
        const Index *subscript = filter->data->indices.items[axis];
        FilterWindow window = {.axis = axis, .tile = 1};
        EACH (term, subscript->terms) {
            const Var *var = term->atom->var;
            if (term->coefficient == 1 && var_position(filter->stage->vars, var) >= 0)
                window.output = var;
            if (abs64(term->coefficient) == 1 && var_position(filter->sum->vars, var) >= 0) {
                window.tap = var;
                window.is_reversed = term->coefficient < 0;
            }
        }
        if (subscript->terms.count == 2 && window.output && window.tap &&
            window.tap->extent < MAX_POINTS &&
            count_subscripts_using(filter->data, window.output) == 1 &&
            count_subscripts_using(filter->data, window.tap) == 1 &&
            count_subscripts_using(filter->weights, window.output) == 0)
            filter->windows[filter->window_count++] = window;
    }
}

// Whether all that the guard does is to make the data zero outside its tensor.
static bool only_pads(Context *context, const Value *guard, const Value *data) {
    return guard->op != OP_GUARD ||
           (not_implied(context, load_bounds(context, data), guard->indices).count == 0 &&
            value_is_number(guard->args[1], 0));
}

static bool find_filter(Context *context, const Stage *stage, Filter *filter) {
    *filter = (Filter){.stage = stage, .sum = find_reduction(context, stage->value)};
    if (!filter->sum || filter->sum->reducer != OP_ADD || !is_float(filter->sum->type) ||
        stage->domain.count > 0 || stage->tensor->is_constant || var_points(stage->vars) == 0 ||
        stage_all_vars(context, stage).count + MAX_WINDOWS > MAX_RANK)
        return false;
    const Value *term = filter->sum->args[0],
                *product = term->op == OP_GUARD ? term->args[0] : term;
    for (int side = 0; side < 2 && product->op == OP_MUL; side++) {
        filter->data = padded_load(product->args[side]);
        filter->weights = product->args[!side];
        if (!filter->data || filter->weights->op != OP_LOAD ||
            any_has_data(filter->data->indices) || any_has_data(filter->weights->indices) ||
            filter->data->tensor->rank + MAX_WINDOWS > MAX_RANK ||
            load_bounds(context, filter->weights).count > 0 ||
            !only_pads(context, term, filter->data) ||
            !only_pads(context, product->args[side], filter->data))
            continue;
        find_windows(filter);
        if (filter->window_count > 0)
            return true;
    }
    return false;
}

// Cycles, from the counts of products and of elements alone.
static double rough_cycles(const Scheduler *scheduler, const Filter *filter) {
    double products = var_points(filter->stage->vars) * var_points(filter->sum->vars);
    double data = (double)filter->data->tensor->size + var_points(filter->stage->vars);
    double weights = (double)filter->weights->tensor->size;
    for (const FilterWindow *window = filter->windows;
         window < filter->windows + filter->window_count; window++) {
        double taps = (double)window->tap->extent, points = window->tile + taps - 1;
        double growth = (double)ceil_div(window->output->extent, window->tile) * points /
                        (double)window->output->extent;
        products *= growth / taps;
        data *= window->tile > 1 ? growth : 1;
        weights *= points / taps;
    }
    // The data is written and read again on its way through the transforms.
    return roofline_cycles(&scheduler->setting, products, weights, weights + data) +
           roofline_cycles(&scheduler->setting, 0, 3 * data, weights + data);
}

// Sets the tiles from the digits of `choice`. False if they are too large to be accurate or useful.
static bool set_tiles(Filter *filter, int choice) {
    int64_t all_points = 1;
    for (int w = 0; w < filter->window_count; w++, choice /= MAX_POINTS) {
        FilterWindow *window = &filter->windows[w];
        window->tile = 1 + choice % MAX_POINTS;
        int64_t points = window->tile > 1 ? window->tile + window->tap->extent - 1 : 1;
        if (points > MAX_POINTS || window->tile > window->output->extent)
            return false;
        all_points *= points;
    }
    return choice == 0 && all_points <= MAX_TILE_POINTS;
}

// Sets the tiles that look best among those that look worse than `above`, and returns their cycles.
static double next_tiles(const Scheduler *scheduler, Filter *filter, double above) {
    Filter trial = *filter;
    double least = INFINITY;
    for (int choice = 1; choice < MAX_POINTS * MAX_POINTS; choice++) {
        double cycles = set_tiles(&trial, choice) ? rough_cycles(scheduler, &trial) : INFINITY;
        if (cycles > above * 1.001 && cycles < least) {
            least = cycles;
            *filter = trial;
        }
    }
    return least;
}

static StageList nth_form(const Scheduler *scheduler, Filter *filter, int n) {
    double rough = 0;
    for (int i = 0; i < n && isfinite(rough); i++)
        rough = next_tiles(scheduler, filter, rough);
    filter->panel = n % 3 == 0 && filter->weights->tensor->is_constant ? 4 : 0;
    return rewrite_filter(scheduler->program, filter);
}

// Transformed weights are several times larger than the weights. Where they would not stay in the
// cache anyway, it is worth a little time not to keep them.
static StageList without_large_constants(Scheduler *scheduler, Filter filter, StageList stages,
                                         double cycles) {
    const double most_slowdown = 1.3;
    const Target *target = &scheduler->options->target;
    const Tensor *weights = stages.items[0]->tensor;
    if (!weights->is_constant || tensor_bytes(weights) < LARGE_WEIGHTS_BYTES)
        return stages;
    filter.panel = 2 * target->vector_bytes / type_size(weights->type);
    StageList lean = rewrite_filter(scheduler->program, &filter);
    return predicted_cycles(*scheduler, lean) <= most_slowdown * cycles ? lean : stages;
}

static StageList best_form(Scheduler *scheduler, Stage **stage) {
    StageList best = LIST_OF(StageList, stage, 1);
    Filter filter;
    if ((*stage)->tensor->recurrence || !find_filter(scheduler->program->context, *stage, &filter))
        return best;
    if (scheduler->options->testing.filter_form)
        return nth_form(scheduler, &filter, scheduler->options->testing.filter_form);

    Filter chosen = filter;
    double direct = rough_cycles(scheduler, &filter), rough = 0, least = 0;
    for (int i = 0; i < CANDIDATES; i++) {
        rough = next_tiles(scheduler, &filter, rough);
        if (rough > direct)
            break;
        least = i == 0 ? predicted_cycles(*scheduler, best) / least_gain : least;
        StageList stages = rewrite_filter(scheduler->program, &filter);
        double cycles = predicted_cycles(*scheduler, stages);
        if (cycles < least) {
            best = stages;
            chosen = filter;
            least = cycles;
        }
    }
    return best.count > 1 ? without_large_constants(scheduler, chosen, best, least) : best;
}

void apply_minimal_filtering(Program *program, const PassOptions *options) {
    Scheduler scheduler = scheduler_for(program, options);
    StageList stages = program_take_stages(program);
    EACH (stage, stages) {
        StageList form = best_form(&scheduler, stage);
        EACH (part, form)
            program_add_stage(program, *part);
    }
}
