// Fits the cost constants to timings files, and prints passes/schedule/constants.c.
//
//     model_fit [--report | --hold-out] bench/model/timings/*.txt
//
// --report fits nothing, and lists the stages on which the model's choice is worst. --hold-out
// leaves every fourth program out of the fit, to show how the constants do on what they have not
// seen.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "bench/model/timings.h"
#include "passes/schedule/cost.h"

enum { CONSTANT_COUNT = sizeof(CostConstants) / sizeof(double), SWEEPS = 18, MAX_SCHEDULES = 256 };
#define TEMPERATURE 0.03  // estimates this close count as a toss-up
#define SCALE_WEIGHT 0.08 // of the error that all of a stage's estimates share
#define PRIOR_WEIGHT 5e-4 // holds a constant that the timings say little about
#define REPORTED_LOSS 1.06

typedef union {
    CostConstants named;
    double all[CONSTANT_COUNT];
} Constants;

#define PRIOR_OF_ONE(name, prior) .name = (prior),
#define PRIOR_OF_EACH_LEVEL(name, ...) .name = {__VA_ARGS__},
static const Constants PRIORS = {{COST_CONSTANTS(PRIOR_OF_ONE, PRIOR_OF_EACH_LEVEL)}};

// How the model does on one race. All are logarithms of ratios.
typedef struct {
    double regret;      // the time of its choice over the best time
    double soft_regret; // the same, averaged over toss-ups so that it is smooth
    double scale;       // its estimates over the times
    double spread;      // their errors apart from that, among the schedules that are or seem good
} Score;

static double huber(double error) {
    return hypot(error, 0.02) - 0.02;
}

// A schedule that is taken for faster than it is may be chosen, however slow it is.
static double penalty(double error, double weight) {
    return huber(error) * (error < 0 ? fmax(weight, 0.6) : weight);
}

static double estimate(const TimedSchedule *timed) {
    return estimated_cycles(timed->nest, &timed->schedule);
}

static Score score(const StageRace *race) {
    int count = (int)min64(race->timed.count, MAX_SCHEDULES), chosen = 0;
    double estimated[MAX_SCHEDULES] = {0}, measured[MAX_SCHEDULES] = {0}, weights[MAX_SCHEDULES];
    double best = INFINITY;
    for (int i = 0; i < count; i++) {
        estimated[i] = log(fmin(estimate(&race->timed.items[i]), 10 * race->timed.items[i].cycles));
        measured[i] = log(race->timed.items[i].cycles);
        best = fmin(best, measured[i]);
        chosen = estimated[i] < estimated[chosen] ? i : chosen;
    }
    Score result = {.regret = measured[chosen] - best};
    double all_weights = 0, all_chances = 0;
    for (int i = 0; i < count; i++) {
        double behind = estimated[i] - estimated[chosen], chance = exp(-behind / TEMPERATURE);
        all_weights += weights[i] = 0.1 + exp(-4 * (measured[i] - best));
        all_chances += chance;
        result.soft_regret += chance * (measured[i] - best);
        result.scale += weights[i] * (estimated[i] - measured[i]);
    }
    result.soft_regret /= all_chances;
    result.scale /= all_weights;
    for (int i = 0; i < count; i++)
        result.spread +=
            penalty(estimated[i] - measured[i] - result.scale, weights[i]) / all_weights;
    return result;
}

static bool is_in_range(const CostConstants *costs) {
    return costs->issue_share <= 1 && costs->shuffle_share <= 1 && costs->first_fill <= 1 &&
           costs->first_eviction <= 1 && costs->exposed[1] <= 1;
}

static double loss(StageRaces races, const Constants *constants) {
    if (!is_in_range(&constants->named))
        return INFINITY;
    double total = 0;
    EACH (race, races) {
        Score found = score(*race);
        total +=
            (found.spread + found.soft_regret + SCALE_WEIGHT * huber(found.scale)) / races.count;
    }
    for (int i = 0; i < CONSTANT_COUNT; i++)
        total += PRIOR_WEIGHT * pow(log(constants->all[i] / PRIORS.all[i]), 2);
    return total;
}

// Coordinate descent on the logarithms, with a step for each that grows when it succeeds.
static void descend(StageRaces races, Constants *constants) {
    *constants = PRIORS;
    double least = loss(races, constants), steps[CONSTANT_COUNT];
    for (int i = 0; i < SWEEPS * CONSTANT_COUNT; i++) {
        double *constant = &constants->all[i % CONSTANT_COUNT], *step = &steps[i % CONSTANT_COUNT];
        double before = *constant, trial = INFINITY;
        *step = i < CONSTANT_COUNT ? 0.25 : *step;
        for (int side = 0; side < 2 && trial >= least; side++) {
            *step = side ? -*step : *step;
            *constant = before * exp(*step);
            trial = loss(races, constants);
        }
        *constant = trial < least ? *constant : before;
        *step *= trial < least ? 1.4 : 0.5;
        least = fmin(least, trial);
    }
}

static void summarise(const char *title, StageRaces races) {
    Score mean = {0};
    double worst = 0;
    EACH (race, races) {
        Score found = score(*race);
        mean.regret += found.regret / races.count;
        mean.spread += found.spread / races.count;
        mean.scale += fabs(found.scale) / races.count;
        worst = fmax(worst, found.regret);
    }
    (void)fprintf(stderr,
                  "%s: %d races; the choice takes %.3fx the best time, at worst %.2fx; estimates "
                  "are off by %.0f%%, and by %.1f%% within a race\n",
                  title, races.count, exp(mean.regret), exp(worst), 100 * expm1(mean.scale),
                  100 * expm1(mean.spread));
}

static void report(StageRaces races) {
    EACH (race, races) {
        Score found = score(*race);
        if (exp(found.regret) < REPORTED_LOSS)
            continue;
        printf("# %.2fx the best time; the estimates are %.2fx the times\n", exp(found.regret),
               exp(found.scale));
        StageRace both = **race;
        TimedSchedule pair[2] = {both.timed.items[0], both.timed.items[0]};
        EACH (timed, both.timed) {
            pair[0] = estimate(timed) < estimate(&pair[0]) ? *timed : pair[0];
            pair[1] = timed->cycles < pair[1].cycles ? *timed : pair[1];
        }
        both.timed.items = pair;
        both.timed.count = COUNT_OF(pair);
        print_race(&both);
        printf("# estimated at %.4g and %.4g\n\n", estimate(&pair[0]), estimate(&pair[1]));
    }
}

static void print_constants(const CostConstants *costs) {
    printf("// Written by bench/model/fit.c.\n#include \"passes/schedule/constants.h\"\n\n"
           "const CostConstants FITTED_COSTS = {\n");
#define ONE(name, prior) printf("    ." #name " = %.3g,\n", costs->name);
#define EACH_LEVEL(name, ...)                                                                      \
    printf("    ." #name " = {%.3g, %.3g, %.3g},\n", costs->name[0], costs->name[1],               \
           costs->name[2]);
    COST_CONSTANTS(ONE, EACH_LEVEL)
    printf("};\n");
}

static void fit(void *argument) {
    const Invocation *invocation = argument;
    Context *context = invocation->context;
    char **path = invocation->arguments;
    const char *mode = *path && **path == '-' ? *path++ : "";
    bool only_reports = strcmp(mode, "--report") == 0, holds_out = strcmp(mode, "--hold-out") == 0;
    if (!*path || (*mode && !only_reports && !holds_out))
        fail(context, FAULT_INPUT, NULL, "usage: [--report | --hold-out] TIMINGS...");

    Constants constants = {FITTED_COSTS};
    StageRaces all = {0}, fitted = {0}, unseen = {0};
    for (; *path; path++) {
        int stale = read_timings(context, *path, &constants.named, &all);
        if (stale > 0)
            (void)fprintf(stderr, "%s: %d schedules no longer fit their stage\n", *path, stale);
    }
    EACH (race, all) {
        StageRaces *side = holds_out && strlen((*race)->source) % 4 == 0 ? &unseen : &fitted;
        PUSH(context, *side, *race);
    }
    summarise("as built", all);
    if (only_reports) {
        report(all);
        return;
    }
    descend(fitted, &constants);
    summarise("fitted", fitted);
    if (holds_out)
        summarise("held out", unseen);
    print_constants(&constants.named);
}

int main(int count, char **argv) {
    (void)count;
    return run_tool(fit, argv);
}
