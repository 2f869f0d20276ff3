#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/cli/command.h"

static void leave_little_room_on_disk(void) {
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, 1000});
}

static void fill_standard_output(void) {
    dup2(open("/dev/full", O_WRONLY), STDOUT_FILENO);
}

static void close_the_pipe(void) {
    int ends[2];
    if (pipe(ends) == 0) {
        dup2(ends[1], STDOUT_FILENO);
        close(ends[0]);
    }
}

TEST(a_full_disk_leaves_every_output_as_it_was) {
    enter_folder(context);
    write_text("two.tx", "A: f32[4000]\nSmall[i:2] = A[i]\nLarge[i] = -A[i]\n");
    write_text("small.npy", "old");
    write_text("large.npy", "old");
    Outcome full = run_texc(
        context, (Launch){.adjust = leave_little_room_on_disk},
        WORDS("run", "two.tx", "--output", "Small=small.npy", "--output", "Large=large.npy"));
    EXPECT_REFUSAL(full, "cannot write large.npy: File too large");
    EXPECT_TEXT(read_whole(context, "small.npy", NULL), "old");
    EXPECT_TEXT(read_whole(context, "large.npy", NULL), "old");
    EXPECT(count_files(".texc") == 0, "a draft is left");
}

TEST(standard_output_that_cannot_be_written_is_an_error) {
    enter_folder(context);
    EXPECT_REFUSAL(
        run_texc(context, (Launch){.adjust = fill_standard_output}, WORDS("show", "copy.tx")),
        "cannot write to standard output: No space left");
    Outcome closed =
        run_texc(context, (Launch){.adjust = close_the_pipe}, WORDS("show", "copy.tx"));
    EXPECT_TEXT(EXPECT_STATUS(closed, 2).err, "");
}

TEST(an_interruption_leaves_the_old_file_and_no_draft) {
    enter_folder(context);
    write_text("plot.svg", "old");
    pid_t child =
        start_texc((Launch){0}, WORDS("bench", "copy.tx", "--time", "100", "--plot", "plot.svg"));
    for (int naps = 0; count_files(".texc") == 0 && naps < 20000; naps++)
        usleep(1000);
    EXPECT(count_files(".texc") == 1, "no draft was opened");
    kill(child, SIGINT);
    EXPECT_STATUS(finish_texc(context, child), -SIGINT);
    EXPECT_TEXT(read_whole(context, "plot.svg", NULL), "old");
    EXPECT(count_files(".texc") == 0, "a draft is left");
}

TEST(replacing_a_file_follows_its_link_and_keeps_its_mode) {
    enter_folder(context);
    write_text("real.npy", "old");
    EXPECT(chmod("real.npy", 0640) == 0 && symlink("real.npy", "link.npy") == 0, "no link");
    EXPECT_STATUS(TEXC("run", "copy.tx", "--output", "link.npy"), 0);
    struct stat status;
    EXPECT(stat("real.npy", &status) == 0 && (status.st_mode & 0777) == 0640, "the mode changed");
    EXPECT_CONTAINS(read_whole(context, "real.npy", NULL), "NUMPY");
}

TEST(a_run_that_cannot_fit_is_refused_with_its_size) {
    enter_folder(context);
    write_text("vast.tx", "A: f32[1000000, 5000000]\nY[i, j] = -A[i, j]\n");
    EXPECT_REFUSAL(TEXC("run", "vast.tx"), "vast.tx needs 40 TB of memory, but only ");
}

TEST(names_stay_text) {
    enter_folder(context);
    const char *path = "=a,\"b\" <c>&\xff.tx";
    write_text(path, "\"\\x1b[2J\\\"\": f32[2]\nY[i] = \"\\x1b[2J\\\"\"[i]\n");
    EXPECT_CONTAINS(TEXC("run", path).out, "?[2J\": f32[");
    Outcome json = TEXC("run", path, "--json");
    EXPECT_TEXT(json_text_at(context, json, "inputs/0/name"), "\x1b[2J\"");
    EXPECT_TEXT(json_text_at(context, json, "file"), "=a,\"b\" <c>&\xef\xbf\xbd.tx");
    Outcome csv = TEXC("bench", path, "--time", "0.001", "--csv", "--plot", "plot.svg");
    EXPECT_CONTAINS(csv.out, "\n\"'=a,\"\"b\"\" <c>&\xff.tx\",texc,ok,");
    EXPECT_CONTAINS(read_whole(context, "plot.svg", NULL), ">=a,\"b\" &#60;c&#62;&#38;?.tx</text>");
}
