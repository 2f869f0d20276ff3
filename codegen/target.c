// The host, and the CPUs that can be asked for by name.
#include <llvm-c/TargetMachine.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "codegen/codegen.h"
#include "codegen/emitter.h"
#include "codegen/library.h"

#define X86 "x86_64-unknown-linux-gnu"
#define ARM "aarch64-unknown-linux-gnu"
#define V1 "+sse2"
#define V2 V1 ",+sse3,+ssse3,+sse4.1,+sse4.2,+popcnt"
#define V3 V2 ",+avx,+avx2,+fma,+bmi,+bmi2,+lzcnt,+movbe,+f16c"
#define V4 V3 ",+avx512f,+avx512bw,+avx512cd,+avx512dq,+avx512vl"

typedef struct {
    const char *name, *triple, *features;
    int cache_kib[CACHE_LEVELS], cache_ways[CACHE_LEVELS];
} KnownCpu;

// LLVM aborts on a name that it does not know, so only these reach it.
static const KnownCpu KNOWN_CPUS[] = {
    {"x86-64", X86, V1, {32, 256, 8192}, {8, 8, 16}},
    {"x86-64-v2", X86, V2, {32, 256, 8192}, {8, 8, 16}},
    {"x86-64-v3", X86, V3, {32, 512, 16384}, {8, 8, 16}},
    {"x86-64-v4", X86, V4, {32, 1024, 32768}, {8, 16, 16}},
    {"haswell", X86, V3, {32, 256, 8192}, {8, 8, 16}},
    {"broadwell", X86, V3, {32, 256, 8192}, {8, 8, 16}},
    {"skylake", X86, V3, {32, 256, 8192}, {8, 4, 16}},
    {"alderlake", X86, V3, {48, 1280, 24576}, {12, 10, 12}},
    {"skylake-avx512", X86, V4, {32, 1024, 22528}, {8, 16, 11}},
    {"cascadelake", X86, V4, {32, 1024, 22528}, {8, 16, 11}},
    {"icelake-server", X86, V4, {48, 1280, 24576}, {12, 20, 12}},
    {"sapphirerapids", X86, V4, {48, 2048, 30720}, {12, 16, 15}},
    {"znver2", X86, V3, {32, 512, 16384}, {8, 8, 16}},
    {"znver3", X86, V3, {32, 512, 32768}, {8, 8, 16}},
    {"znver4", X86, V4, {32, 1024, 32768}, {8, 8, 16}},
    {"znver5", X86, V4, {48, 1024, 32768}, {12, 16, 16}},
    {"neon", ARM, "+neon", {64, 1024, 16384}, {4, 8, 16}},
    {"aarch64", ARM, "+neon", {64, 1024, 16384}, {4, 8, 16}},
};

// `feature` is like "+avx2".
static bool has_feature(const char *features, const char *feature) {
    size_t length = strlen(feature);
    for (const char *at = features; (at = strstr(at, feature)); at += length)
        if (at[length] == ',' || at[length] == '\0')
            return true;
    return false;
}

bool target_is_x86(const Target *target) {
    return strcmp(target->triple, X86) == 0;
}

bool target_has_floor(const Target *target) {
    return !target_is_x86(target) || has_feature(target->features, "+sse4.1");
}

static Target describe(const KnownCpu *cpu) {
    Target target = {.name = cpu->name, .triple = cpu->triple, .features = cpu->features};
    bool is_x86 = target_is_x86(&target), has_avx = has_feature(cpu->features, "+avx");
    bool has_avx512 = has_feature(cpu->features, "+avx512vl");
    target.cpu = is_x86 ? cpu->name : "generic";
    target.vector_bytes = 16 << (has_avx + has_avx512);
    target.registers = is_x86 && !has_avx512 ? 16 : 32;
    target.has_fma = !is_x86 || has_feature(cpu->features, "+fma");
    target.has_masked_loads = has_avx;
    target.has_mask_registers = has_avx512;
    for (int level = 0; level < CACHE_LEVELS; level++) {
        target.cache_bytes[level] = (int64_t)cpu->cache_kib[level] << 10;
        target.cache_ways[level] = cpu->cache_ways[level];
    }
    return target;
}

typedef struct {
    Context *context;
    KnownCpu cpu;
} HostQuery;

static void ask_llvm_for_host(void *argument) {
    HostQuery *query = argument;
    query->cpu.name = take_message(query->context, LLVMGetHostCPUName());
    query->cpu.features = take_message(query->context, LLVMGetHostCPUFeatures());
}

// With the caches of a typical CPU.
static KnownCpu host_cpu(Context *context) {
    HostQuery query = {context, {.cache_kib = {32, 512, 8192}, .cache_ways = {8, 8, 16}}};
    with_llvm(context, ask_llvm_for_host, &query);
#if defined(__x86_64__)
    query.cpu.triple = X86;
#elif defined(__aarch64__)
    query.cpu.triple = ARM;
    query.cpu.features = "+neon";
#else
#error "texc runs on x86-64 and aarch64"
#endif
    return query.cpu;
}

// The first line of a file that describes one of the caches, or "".
static const char *cache_property(Context *context, int cache, const char *property) {
    char line[32] = "";
    FILE *file = fopen(
        format(context, "/sys/devices/system/cpu/cpu0/cache/index%d/%s", cache, property), "re");
    if (file) {
        if (!fgets(line, sizeof line, file))
            line[0] = '\0';
        (void)fclose(file);
    }
    return format(context, "%s", line);
}

static void use_host_caches(Context *context, Target *target) {
    for (int cache = 0; cache <= CACHE_LEVELS; cache++) {
        long level = strtol(cache_property(context, cache, "level"), NULL, 10);
        long kib = strtol(cache_property(context, cache, "size"), NULL, 10);
        long ways = strtol(cache_property(context, cache, "ways_of_associativity"), NULL, 10);
        bool holds_code = cache_property(context, cache, "type")[0] == 'I';
        if (holds_code || level < 1 || level > CACHE_LEVELS || kib < 8)
            continue;
        target->cache_bytes[level - 1] = (int64_t)kib << 10;
        if (ways > 0)
            target->cache_ways[level - 1] = (int)ways;
    }
}

static const KnownCpu *find_cpu(Context *context, const char *name) {
    Text names = {0};
    for (int i = 0; i < COUNT_OF(KNOWN_CPUS); i++) {
        if (strcmp(KNOWN_CPUS[i].name, name) == 0)
            return &KNOWN_CPUS[i];
        append(context, &names, ", %s", KNOWN_CPUS[i].name);
    }
    fail(context, FAULT_INPUT, NULL, "unknown CPU '%s'; the known ones are native%s", name,
         names.chars);
}

Target target_named(Context *context, const char *name) {
    bool is_host = !name || strcmp(name, "native") == 0;
    KnownCpu cpu = is_host ? host_cpu(context) : *find_cpu(context, name);
    Target target = describe(&cpu);
    if (is_host || !target_missing_feature(context, &target))
        use_host_caches(context, &target);
    return target;
}

const char *target_missing_feature(Context *context, const Target *target) {
    KnownCpu host = host_cpu(context);
    if (strcmp(host.triple, target->triple) != 0)
        return target_is_x86(target) ? "x86-64" : "neon";
    char *features = format(context, "%s", target->features), *rest = NULL;
    for (char *feature = strtok_r(features, ",", &rest); feature;
         feature = strtok_r(NULL, ",", &rest))
        if (feature[0] == '+' && !has_feature(host.features, feature))
            return feature + 1;
    return NULL;
}
