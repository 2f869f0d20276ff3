#include "cli/bench/rivals.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/bench/c_compiler.h"
#include "cli/memory.h"

enum { MOST_OFFERS = 8, TRIAL_ROUNDS = 3 };
static const double trial_seconds = 0.01;

static const struct {
    const char *name, *needs;
} bundled[] = {
    {"onednn", "oneDNN 3 built with OpenMP (libdnnl-dev, or conda-forge's onednn=*=omp*)"},
    {"openblas", "OpenBLAS (libopenblas-dev, or conda-forge's openblas)"},
    {"naive", "nothing else"},
};

// Libraries read these as they are loaded.
static void set_environment(Scope *scope, int threads) {
    const char *count = scope_format(scope, "%d", threads);
    setenv("OMP_NUM_THREADS", count, true);
    setenv("OPENBLAS_NUM_THREADS", count, true);
    unsetenv("OPENBLAS_CORETYPE"); // both would hold OpenBLAS to an older CPU's kernels
    unsetenv("OPENBLAS_L2_SIZE");
}

static const char *find_plugin(Scope *scope, const char *name) {
    const char *chosen = getenv("TEXC_RIVALS");
    char *folder = realpath("/proc/self/exe", NULL);
    if (folder)
        *strrchr(scope_own(scope, folder, free), '/') = '\0';
    const char *places[] = {"rivals", INSTALLED_RIVALS};
    for (int i = 0; i < LENGTH(places); i++) {
        const char *path =
            chosen ? scope_format(scope, "%s/%s.so", chosen, name)
                   : scope_format(scope, "%s/%s/%s.so", folder ? folder : ".", places[i], name);
        if (access(path, F_OK) == 0)
            return path;
    }
    return NULL;
}

static Rival load_plugin(Scope *scope, const char *name, const char *needs) {
    Rival rival = {.name = name};
    const char *path = find_plugin(scope, name);
    if (!path) {
        rival.absence = scope_format(
            scope, "not installed: build texc from source with it; it needs %s", needs);
        return rival;
    }
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
#ifdef LM_ID_NEWLM
    // A library may need a newer libstdc++ than a shared LLVM has loaded, and can have its own in
    // a namespace.
    if (!library)
        library = dlmopen(LM_ID_NEWLM, path, RTLD_NOW);
#endif
    rival.plugin = library ? (PluginEntry *)dlsym(library, "texc_rival") : NULL;
    if (!rival.plugin)
        rival.absence = scope_format(scope, "does not load (%s); it needs %s", dlerror(), needs);
    return rival;
}

static Rival hand_rival(Scope *scope, const char *name, void *library) {
    Rival rival = {.name = name,
                   .kernel = (HandKernel *)dlsym(library, "texc_hand_kernel"),
                   .prepare = (HandKernel *)dlsym(library, "texc_hand_prepare")};
    if (!rival.kernel)
        scope_fail(scope,
                   "%s does not define void texc_hand_kernel(const void *const *inputs, "
                   "void *const *outputs)",
                   name);
    return rival;
}

Rival rival_load(Scope *scope, const char *name, int threads) {
    set_environment(scope, threads);
    for (int i = 0; i < LENGTH(bundled); i++)
        if (strcmp(name, bundled[i].name) == 0)
            return load_plugin(scope, name, bundled[i].needs);
    if (access(name, F_OK) != 0)
        scope_fail(scope,
                   "--vs %s: there is no such file, and the bundled rivals are onednn, "
                   "openblas and naive",
                   name);
    const char *extension = strrchr(name, '.');
    bool is_source = extension && strcmp(extension, ".c") == 0;
    return hand_rival(scope, name, (is_source ? load_c_file : load_library)(scope, name));
}

// The command's side of a Host, which comes first so that one leads to the other.
typedef struct {
    Host host;
    Scope *scope;
    const Rival *rival;
    Entrant offers[MOST_OFFERS];
    int offer_count;
} Hosting;

static Hosting *hosting_of(const Host *host) {
    return (Hosting *)host;
}

static void *host_allocate(const Host *host, size_t bytes) {
    reserve_memory(hosting_of(host)->scope, "it", (double)bytes);
    return memset(allocate_buffer(hosting_of(host)->scope, bytes), 0, bytes);
}

static void host_defer(const Host *host, void (*release)(void *), void *resource) {
    scope_own(hosting_of(host)->scope, resource, release);
}

static HandKernel *host_build(const Host *host, const char *source) {
    Scope *scope = hosting_of(host)->scope;
    return hand_rival(scope, "the plug-in", load_c_source(scope, source)).kernel;
}

static void host_offer(const Host *host, const char *detail, void (*run)(void *), void *state) {
    Hosting *hosting = hosting_of(host);
    if (hosting->offer_count < MOST_OFFERS)
        hosting->offers[hosting->offer_count++] =
            (Entrant){.watch = {.call = run, .state = state},
                      .detail = detail ? scope_format(hosting->scope, "%s", detail) : NULL};
}

static Entrant fastest_offer(Hosting *hosting) {
    if (hosting->offer_count == 1)
        return hosting->offers[0];
    for (int turn = 0; turn < TRIAL_ROUNDS * hosting->offer_count; turn++) {
        Stopwatch *watch = &hosting->offers[turn % hosting->offer_count].watch;
        stopwatch_warm_up(watch, 0);
        stopwatch_measure(hosting->scope, watch, trial_seconds);
    }
    Entrant *best = hosting->offers;
    for (int i = 1; i < hosting->offer_count; i++)
        if (stopwatch_read(&hosting->offers[i].watch).median < stopwatch_read(&best->watch).median)
            best = &hosting->offers[i];
    best->watch.count = 0;
    return *best;
}

static void call_hand_kernel(void *state) {
    const Hosting *hosting = state;
    hosting->rival->kernel(hosting->host.inputs, hosting->host.outputs);
}

Entrant rival_enter(Scope *scope, const Rival *rival, Subject *subject, int threads) {
    if (rival->absence)
        scope_fail(scope, "%s", rival->absence);
    bool *is_constant = ALLOCATE(scope, bool, subject->input_count);
    for (int i = 0; i < subject->input_count; i++)
        is_constant[i] = subject->inputs[i].is_constant;
    void **output_data = NULL;
    Array *outputs = subject_new_outputs(subject, &output_data);
    Hosting *hosting = ALLOCATE(scope, Hosting, 1);
    *hosting = (Hosting){.scope = scope,
                         .rival = rival,
                         .host = {rival->plugin ? subject_simplify(subject) : NULL,
                                  subject->input_data, output_data, is_constant, threads,
                                  host_allocate, host_defer, host_build, host_offer}};
    if (rival->plugin) {
        const char *repertoire = rival->plugin(&hosting->host);
        if (hosting->offer_count == 0)
            scope_fail(scope,
                       "no kernel for this expression: it has %s; write one and give --vs FILE.c",
                       repertoire);
    } else {
        if (rival->prepare)
            rival->prepare(subject->input_data, output_data);
        host_offer(&hosting->host, NULL, call_hand_kernel, hosting);
    }
    Entrant entrant = fastest_offer(hosting);
    entrant.outputs = outputs;
    return entrant;
}
