// The command checks a rival's output before it times it, so "ok" means recognised and right.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/cli/command.h"

enum { NEITHER, ONEDNN, OPENBLAS, BOTH };

static const struct {
    const char *name;
    int libraries;
    const char *source;
} programs[] = {
    {"product", BOTH, "A: f32[5, 7]; const B: f32[7, 9]; Y[i, j] = sum(k) A[i, k] * B[k, j]"},
    {"turned", BOTH, "A: f32[7, 5]; B: f32[9, 7]; Y[j, i] = sum(k) A[k, i] * B[j, k]"},
    {"batched", BOTH,
     "A: f32[2, 3, 5, 4]; B: f32[2, 3, 6, 4]; Y[a, b, i, j] = sum(k) A[a, b, i, k] * B[a, b, j, "
     "k]"},
    {"vector", BOTH, "A: f32[5, 7]; X: f32[7]; Y[i] = sum(k) A[i, k] * X[k]"},
    {"covector", BOTH, "A: f32[7, 5]; X: f32[7]; Y[i] = sum(k) X[k] * A[k, i]"},
    {"filter", BOTH, "A: f32[20]; K: f32[3]; Y[i:18] = sum(r) K[r] * A[i + r]"},
    {"nhwc", BOTH,
     "A: f32[2, 6, 5, 4] pad [0, 1, 1, 0]; const K: f32[3, 3, 7, 4]\n"
     "Y[n, h:6, w:5, f] = sum(r, s, c) A[n, h+r-1, w+s-1, c] * K[r, s, f, c]"},
    {"strided", BOTH,
     "A: f32[1, 3, 12, 10] pad [0, 0, 2, 0]; K: f32[5, 3, 3, 2]\n"
     "Y[n, f, h:6, w:3] = sum(r, s, c) A[n, c, 2*h+2*r-2, 3*w+s] * K[f, c, r, s]"},
    {"grouped", BOTH,
     "A: f32[1, 8, 6] pad [0, 1, 0]; const K: f32[4, 3, 3]\n"
     "Y[n, w:8, f] = sum(s, c) A[n, w+s-1, f/2*3 + c] * K[f, c, s]"},
    {"depthwise", BOTH,
     "A: f32[1, 5, 5, 8] pad [0, 1, 1, 0]; K: f32[3, 3, 8]\n"
     "Y[n, h:5, w:5, c] = sum(r, s) A[n, h+r-1, w+s-1, c] * K[r, s, c]"},
    {"transposed", ONEDNN,
     "A: f32[2, 4, 3] pad [0, 1, 0]; const K: f32[4, 3, 5]\n"
     "Y[n, w:8, f] = sum(s:2, c) A[n, (w+1)/2 - s, c] * K[2*s + (w+1)%2, c, f]"},
    {"masked", NEITHER, "A: f32[20]; K: f32[3]; Y[i:18] = sum(r) K[r] * A[i + r] if i + r < 9"},
    {"halves", NEITHER, "A: f32[5, 7]; B: f16[7, 9]; Y[i, j] = sum(k) A[i, k] * B[k, j]"},
    {"doubles", NEITHER, "A: f64[5, 7]; B: f64[7, 9]; Y[i, j] = sum(k) A[i, k] * B[k, j]"},
    {"gathered", NEITHER, "A: f32[5, 7]; X: f32[7]; I: i32[5]; Y[i] = sum(k) A[I[i], k] * X[k]"},
    {"filled", NEITHER, "A: f32[5, 7]; X: f32[7]; N: i32; Y[i] = sum(k) A[i, k] * X[k] if k < N"},
    {"largest", NEITHER, "A: f32[5, 7]; B: f32[7, 9]; Y[i, j] = max(k) A[i, k] * B[k, j]"},
};

static bool is_installed(Context *context, const char *name) {
    bool is_found = access(format(context, "%s/rivals/%s.so", BUILD_DIR, name), F_OK) == 0;
    if (!is_found)
        printf("(skipped: not installed) ");
    return is_found;
}

static void race_library(Context *context, const char *name, int library) {
    if (!is_installed(context, name))
        return;
    enter_folder(context);
    for (int i = 0; i < COUNT_OF(programs); i++)
        write_text(format(context, "%s.tx", programs[i].name), programs[i].source);
    CommandResult raced = EXPECT_STATUS(TEXC("bench", ".", "--vs", name, "--as-written", "--time",
                                             "0.001", "--threads", "1", "--csv"),
                                        0);
    for (int i = 0; i < COUNT_OF(programs); i++)
        EXPECT_CONTAINS(raced.out, format(context, "/%s.tx,%s,%s,", programs[i].name, name,
                                          programs[i].libraries & library ? "ok" : "absent"));
    EXPECT_CONTAINS(raced.err, "no kernel for this expression");
}

TEST(onednn_runs_what_it_has_kernels_for) {
    race_library(context, "onednn", ONEDNN);
}

static void make_onednn_verbose(void) {
    setenv("ONEDNN_VERBOSE", "1", true);
}

// It gives the right values the other way round too, but takes several times as long.
TEST(onednn_is_given_the_filters_as_its_weights) {
    static const char *const sources[] = {
        "A: f32[2, 4, 3] pad [0, 1, 0]; K: f32[4, 3, 40]\n"
        "Y[n, w:8, f] = sum(s:2, c) A[n, (w+1)/2 - s, c] * K[2*s + (w+1)%2, c, f]",
        "A: f32[2, 4, 3]; const K: f32[3, 40]; Y[n, w, f] = sum(c) K[c, f] * A[n, w, c]",
    };
    if (!is_installed(context, "onednn"))
        return;
    enter_folder(context);
    for (int i = 0; i < COUNT_OF(sources); i++) {
        write_text("filters.tx", sources[i]);
        CommandResult raced =
            run_texc(context, (Launch){.adjust = make_onednn_verbose},
                     WORDS("bench", "filters.tx", "--vs", "onednn", "--time", "0"));
        EXPECT_CONTAINS(EXPECT_STATUS(raced, 0).out, "mb2_ic3oc40_");
    }
}

TEST(openblas_runs_what_it_has_kernels_for) {
    race_library(context, "openblas", OPENBLAS);
}

TEST(naive_runs_any_program) {
    static const char *const cases[][2] = {
        {"f32", "A: f32[6, 9]; W: f32[2] = [1, -2]\n"
                "M[i] = max(j:9) A[i, j - 1] if j > 0 else -inf\n"
                "Y[i, j] = tanh(A[i, j] - M[i]) / (2 + abs(W[j%2])) + select(less(A[i, j], 0), "
                "i*j, 0.25)"},
        {"i32", "X: f32[9, 7]; F[t:9] = S[t + 1]; S[t:9] pad [1] = sum(i:7) R[t, i]\n"
                "R[t, i] = F[t] + X[t, i] + (3 * R[t, i - 1] if i >= 1)\n"
                "Y[t:9] = sum(k) S[k] if k <= t"},
        {"i32",
         "A: f32[30]; Y[i:30] = A[(7*i + 3)%30] * 1000000007 / 3 + A[i/4] % 5 + prelu(A[i])"},
        {"f32",
         "A: u8[40]; B: i8[40]; H: f16[40]; G: bf16[40]; M: bool[40]; L: i64[40]; W: u16[40]\n"
         "P[i] = u8(A[i] * H[i] * 2); Q[i] = bf16(G[i] * B[i]) if M[i] else f16(H[i] * 3)\n"
         "R[i] = i16(shl(L[i], B[i] % 70) + shr(W[i], B[i] // 4) + bitxor(bitor(A[i], 5), "
         "bitand(B[i], 77)))\n"
         "S[i] = bool(B[i] % 3); T[i] = bf16(G[i] + 0.3); U[i] = L[i] * 1152921504606846975 // 7"},
        {"f64", "X: f32[6, 9]; A[i] = argmax(k) X[i, k]; P[i] = prod(k) X[i, k]\n"
                "Y[i, j] = sin(X[i, j]) + cos(X[i, j]) * atan2(log1p(abs(X[i, j])), expm1(X[i, j]))"
                " + round(4 * X[i, clamp(j - 1, 0, 8)]) if X[i, j] <= 0.5"},
        {"f32", "V: f32[50]; J: i32[50]; P: i64[9]; X: f32[7]\n"
                "Y[i:8] = sum(k) V[k] * X[J[k]] if P[i] <= k < P[i + 1]\n"
                "S[s:7] = sum(k) V[k] if J[k] == s"},
    };
    enter_folder(context);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        write_text("any.tx", cases[i][1]);
        CommandResult raced =
            TEXC("bench", "any.tx", "--dtype", cases[i][0], "--vs", "naive", "--time", "0.001");
        EXPECT_CONTAINS(EXPECT_STATUS(raced, 0).out, "plain C loops");
    }
}

#define KERNEL "void texc_hand_kernel(const void *const *in, void *const *out)"
#define RACE(...) TEXC("bench", __VA_ARGS__, "--time", "0", "--threads", "1", "--csv")

static CommandResult transpose_two_shapes(Context *context, const char *path, const char *source) {
    enter_folder(context);
    write_text("small.tx", "A: f32[2, 3]; Y[j, i] = A[i, j]");
    write_text("large.tx", "A: f64[50, 70]; Y[j, i] = A[i, j]");
    write_text(path, source);
    CommandResult raced = EXPECT_STATUS(RACE("small.tx", "large.tx", "--vs", path), 0);
    EXPECT_CONTAINS(raced.out, format(context, "small.tx,%s,ok,", path));
    EXPECT_CONTAINS(raced.out, format(context, "large.tx,%s,ok,", path));
    return raced;
}

TEST(a_hand_kernel_is_built_for_the_buffers_of_each_file) {
    CommandResult raced = transpose_two_shapes(
        context, "turn.c",
        "#warning mind the gap\n"
        "_Static_assert(TEXC_INPUT_COUNT == 1 && TEXC_OUTPUT0_RANK == 2, \"\");\n" KERNEL
        "{ const TEXC_INPUT0_TYPE *a = in[0]; TEXC_OUTPUT0_TYPE *y = out[0];\n"
        "  int shape[] = {TEXC_OUTPUT0_SHAPE};\n"
        "  for (int i = 0; i < TEXC_INPUT0_ELEMENTS; i++)\n"
        "      y[i % TEXC_INPUT0_DIM1 * shape[1] + i / TEXC_INPUT0_DIM1] = a[i]; }");
    const char *warning = strstr(raced.err, "warning: ");
    EXPECT(warning && !strstr(warning + 1, "warning: "), "not shown once:\n%s", raced.err);
}

TEST(builds_of_a_cxx_kernel_share_no_statics) {
    transpose_two_shapes(context, "turn.cpp",
                         "#include <vector>\n"
                         "inline std::vector<int> &rows() {\n"
                         "  static std::vector<int> list(TEXC_INPUT0_DIM0); return list; }\n" KERNEL
                         "{ auto a = static_cast<const TEXC_INPUT0_TYPE *>(in[0]);\n"
                         "  auto y = static_cast<TEXC_OUTPUT0_TYPE *>(out[0]);\n"
                         "  for (int j = 0; j < TEXC_INPUT0_DIM1; j++)\n"
                         "      for (unsigned i = 0; i < rows().size(); i++)\n"
                         "          *y++ = a[i * TEXC_INPUT0_DIM1 + j]; }");
}

static void compile_object(const char *source) {
    write_text("part.c", source);
    // NOLINTNEXTLINE(cert-env33-c)
    CU_ASSERT_EQUAL_FATAL(system("cc -fPIC -c part.c"), 0);
}

TEST(an_object_file_races_on_the_first_files_buffers) {
    enter_folder(context);
    compile_object(KERNEL "{ __builtin_memcpy(out[0], in[0], 24); }");
    CommandResult raced = EXPECT_STATUS(RACE("copy.tx", "product.tx", "--vs", "part.o"), 0);
    EXPECT_CONTAINS(raced.out, "copy.tx,part.o,ok,");
    EXPECT_CONTAINS(raced.out, "product.tx,part.o,absent,");
}

static void link_the_part(void) {
    setenv("LDFLAGS", "part.o", true);
}

TEST(a_hand_kernel_follows_ldflags) {
    enter_folder(context);
    compile_object("int part_bytes(void) { return 24; }");
    write_text("copy.c", "int part_bytes(void);\n" KERNEL
                         "{ __builtin_memcpy(out[0], in[0], part_bytes()); }");
    CommandResult raced =
        run_texc(context, (Launch){.adjust = link_the_part},
                 WORDS("bench", "copy.tx", "--vs", "copy.c", "--time", "0", "--csv"));
    EXPECT_CONTAINS(EXPECT_STATUS(raced, 0).out, "copy.tx,copy.c,ok,");
}

TEST(a_header_is_protected_even_if_the_kernel_insists_on_its_macros) {
    enter_folder(context);
    write_text("shapes.svg", "enum { BYTES = 24 };");
    write_text("copy.c",
               "#ifndef TEXC_INPUT_COUNT\n#error\n#endif\n#include \"shapes.svg\"\n" KERNEL
               "{ __builtin_memcpy(out[0], in[0], BYTES); }");
    EXPECT_REFUSAL(RACE("copy.tx", "--vs", "copy.c", "--plot", "shapes.svg"), "shapes.svg");
}

TEST(a_hand_kernel_knows_the_named_sizes) {
    enter_folder(context);
    write_text("sized.tx", "size Gain = 2; A: f32[N]; Y[i] = A[i] * Gain");
    write_text("gain.c", KERNEL "{ const float *a = in[0]; float *y = out[0];\n"
                                "  for (int i = 0; i < TEXC_N; i++) y[i] = a[i] * TEXC_Gain; }");
    CommandResult raced = RACE("sized.tx", "--size", "N=9", "--size", "Gain=3", "--vs", "gain.c");
    EXPECT_CONTAINS(EXPECT_STATUS(raced, 0).out, "gain.c,ok,");
}

TEST(the_im2col_example_is_right_at_any_size) {
    static const char *const sizes[][5] = {
        {"N=1", "C=1", "F=1", "R=1", "STRIDE=1"},
        {"N=5", "C=7", "F=37", "R=3", "STRIDE=1"},
        {"N=12", "C=3", "F=32", "R=7", "STRIDE=2"},
    };
    const char *program = SOURCE_DIR "/examples/conv_sizes.tx";
    const char *kernel = SOURCE_DIR "/examples/im2col_gemm.c";
    enter_folder(context);
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        const char *const *size = sizes[i];
        CommandResult raced =
            RACE(program, "--const", "K", "--vs", kernel, "--size", size[0], "--size", size[1],
                 "--size", size[2], "--size", size[3], "--size", size[4]);
        EXPECT_CONTAINS(EXPECT_STATUS(raced, 0).out, "im2col_gemm.c,ok,");
    }
}
