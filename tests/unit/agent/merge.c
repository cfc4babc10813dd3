#include "files/merge.h"

#include "support.h"

#define TAKER 9

static struct inputs inputs;
static struct layers layers;
static struct merged merged;

static void begin(void)
{
    inputs = (struct inputs){ TAKER };
    layers = (struct layers){ 0 };
}

/* Each word is PATH=CONTENT, with "-" for a deletion and "?" for a lost file; and then perhaps
 * <CONTENT, for what the job's snapshot had there. */
static struct manifest files_of(const char *text)
{
    struct texts all = words(text);
    struct manifest files = { 0 };

    FOR_EACH (word, all) {
        const char *content = before_mark(past(*word, "="), "<");

        LIST_ADD(arena, files,
                 { before_mark(*word, "="),
                   *content == '-'   ? FILE_DELETED
                   : *content == '?' ? FILE_LOST
                                     : FILE_PLAIN,
                   .digest = content, .base = strchr(*word, '<') ? past(*word, "<") : NULL });
    }
    manifest_sort(&files);
    return files;
}

static struct job_input *wrote(int64_t job, const char *files)
{
    struct job_input *input = arena_alloc(arena, sizeof *input);

    *input = (struct job_input){ job, job };
    LIST_ADD(arena, layers, { input, files_of(files) });
    return input;
}

/* Call it in the order of FROM. */
static void takes(int64_t from, int64_t to, const char *patterns)
{
    LIST_ADD(arena, inputs.links, { from, to, .patterns = words(patterns) });
}

static const char *folder_from(struct manifest code)
{
    struct texts found = { 0 };

    assert_ok(merge_layers(arena, code, &inputs, layers, &merged, err));
    FOR_EACH (file, merged.files)
        if (file->kind == FILE_PLAIN)
            LIST_ADD(arena, found, text_format(arena, "%s=%s", file->path, file->digest));
    return texts_join(arena, found, " ");
}

static const char *folder(const char *code)
{
    return folder_from(files_of(code));
}

static void test_a_write_wins_unless_the_user_has_changed_the_file_since(void **state)
{
    const struct {
        const char *code, *written, *expected;
    } cases[] = {
        { "a=1 z=1", "m=new", "a=1 m=new z=1" },
        { "v=old", "v=job<old", "v=job" },
        { "v=old", "v=-<old", "" },
        { "v=edit", "v=job<old", "v=edit" },
        { "v=edit", "v=-<old", "v=edit" },
        { "v=mine", "v=job", "v=mine" },
        { "", "v=job<old", "v=job" },
    };

    for (EACH_CASE(c, cases)) {
        begin();
        wrote(1, c->written);
        takes(TAKER, 1, NULL);
        assert_text(folder(c->code), c->expected);
    }
}

static void test_a_result_that_the_user_fetched_is_no_change_of_theirs(void **state)
{
    struct manifest code = files_of("model=stale");

    begin();
    wrote(1, "model=first");
    wrote(2, "model=second");
    takes(2, 1, NULL);
    takes(TAKER, 2, NULL);
    assert_text(folder("model=first"), "model=second");
    code.items->mark = MARK_FETCHED;
    assert_text(folder_from(code), "model=second");
}

static void test_the_later_of_a_chain_wins_and_branches_that_differ_give_nothing(void **state)
{
    begin();
    wrote(1, "both=1 left=1 same=1 top=1");
    wrote(2, "both=2 left=2 same=x");
    wrote(3, "both=3 same=x");
    takes(2, 1, NULL);
    takes(3, 1, NULL);
    takes(TAKER, 2, NULL);
    takes(TAKER, 3, NULL);
    assert_text(folder(""), "left=2 same=x top=1");
    assert_text(texts_join(arena, merged.conflicts.first, " "), "both");
    assert_false(layers.items[0].is_shown);
    assert_true(layers.items[1].is_shown && layers.items[2].is_shown);
}

static void test_the_tasks_of_a_group_are_branches(void **state)
{
    begin();
    wrote(1, "out/1=a result=a");
    wrote(2, "out/2=b result=b")->lead = 1;
    takes(TAKER, 1, NULL);
    assert_text(folder("result=old"), "out/1=a out/2=b result=old");
    assert_text(folder(""), "out/1=a out/2=b");
    assert_int_equal(merged.conflicts.count, 1);
}

static void test_patterns_narrow_all_that_comes_through_a_link(void **state)
{
    begin();
    wrote(1, "data/x=1 early.pt=1");
    wrote(2, "late.pt=2 tmp=2");
    takes(2, 1, NULL);
    takes(TAKER, 2, "*.pt");
    assert_text(folder(""), "early.pt=1 late.pt=2");
}

static void test_a_file_gives_way_to_a_folder_that_has_files(void **state)
{
    begin();
    wrote(1, "out=1");
    takes(TAKER, 1, NULL);
    assert_text(folder("out/mine=1"), "out/mine=1");
    assert_text(texts_join(arena, merged.conflicts.first, " "), "out");
}

static void test_a_lost_file_stops_the_job_unless_it_is_left_out(void **state)
{
    begin();
    wrote(1, "big=? small=1");
    takes(TAKER, 1, NULL);
    assert_fails(merge_layers(arena, files_of(""), &inputs, layers, &merged, err), ERROR_REFUSED);
    assert_contains(err->text, "--take '1:!big'");
    inputs.links.items->patterns = words("!big");
    assert_text(folder(""), "small=1");
}

static void test_an_edit_is_newer_than_what_was_built_before_it_whatever_the_clocks(void **state)
{
    struct manifest code = files_of("lib.c=1 main.c=2");

    begin();
    wrote(1, "sim=1")->code_time_ns = code.items[0].time_ns = 10;
    code.items[1].time_ns = 20;
    layers.items->files.items->time_ns = 1000;
    takes(TAKER, 1, NULL);
    folder_from(code);
    assert_int_equal(manifest_find(merged.files, "lib.c")->time_ns, 10);
    assert_true(manifest_find(merged.files, "main.c")->time_ns > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_write_wins_unless_the_user_has_changed_the_file_since),
        TEST(test_a_result_that_the_user_fetched_is_no_change_of_theirs),
        TEST(test_the_later_of_a_chain_wins_and_branches_that_differ_give_nothing),
        TEST(test_the_tasks_of_a_group_are_branches),
        TEST(test_patterns_narrow_all_that_comes_through_a_link),
        TEST(test_a_file_gives_way_to_a_folder_that_has_files),
        TEST(test_a_lost_file_stops_the_job_unless_it_is_left_out),
        TEST(test_an_edit_is_newer_than_what_was_built_before_it_whatever_the_clocks),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
