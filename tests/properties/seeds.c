#include "tests/properties/seeds.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tests/test.h"

enum { MAX_FAILURES = 5 };

typedef struct {
    Property *property;
    Draw draw;
    const char *failure;
} Check;

static int64_t from_environment(const char *name, int64_t otherwise) {
    const char *text = getenv(name);
    if (!text)
        return otherwise;
    char *end;
    int64_t number = strtoll(text, &end, 10);
    EXPECT(*end == '\0' && number > 0, "%s must be a positive number, not '%s'", name, text);
    return number;
}

static void run_check(void *argument) {
    Check *check = argument;
    check->failure = check->property(&check->draw);
}

void for_each_seed(Property *property, int64_t count) {
    int64_t first = from_environment("TEXC_TEST_SEED", 1);
    int64_t end = first + from_environment("TEXC_TEST_COUNT", count);
    int failures = 0;
    for (int64_t seed = first; seed < end && failures < MAX_FAILURES; seed++) {
        Context *context = context_new();
        Check check = {property, draw_start(context, (uint64_t)seed), NULL};
        const Fault *fault = attempt(context, run_check, &check);
        const char *failure = fault ? fault->message : check.failure;
        failures += !EXPECT(!failure, "seed %" PRId64 "\n%s", seed, failure ? failure : "");
        context_free(context);
    }
}
