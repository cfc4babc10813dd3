/* From a folder to pieces, and back. */
#include <fcntl.h>

#include "berth/base/crypto.h"
#include "berth/files/build.h"
#include "support.h"

static struct piece_index *index_of(const char *root)
{
    struct manifest files;

    assert_ok(folder_scan(arena, root, (struct texts){ 0 }, &files, err));
    assert_ok(manifest_fill(arena, root, files, (struct manifest){ 0 }, NULL, err));
    return piece_index_of(arena, root, files);
}

/* Reads a piece as it would arrive: packed, put in a body, and unpacked. */
static int read_part(void *index, struct arena *scratch, const struct file_entry *file,
                     int64_t number, struct file_part *part, struct error *error)
{
    const char *digest = file_piece(scratch, file, number);
    struct buf body = { .arena = scratch };
    struct pieces pieces;
    struct bytes data;

    if (piece_index_read(index, scratch, digest, &data, error) < 0)
        return -1;

    struct piece packed = piece_pack(scratch, digest, data);

    pieces_add(&body, &packed);
    assert_ok(pieces_read(scratch, buf_bytes(&body), &pieces, error));
    assert_ok(piece_unpack(scratch, pieces.items, &data, error));
    return file_part_cut(file, number, data, part, error);
}

static int copy(struct piece_index *index, const char *to)
{
    struct manifest files;

    assert_ok(tree_load(arena, index->tree.digest, &(struct tree_source){ piece_index_read, index },
                        &files, err));
    return folder_build(&(struct builder){ read_part, .context = index }, to, files, err);
}

static void test_a_folder_comes_back_with_its_modes_times_and_links(void **state)
{
    const char *root = temporary_folder(), *to = temporary_folder();
    const char *large = text_format(arena, "%send", repeated('x', PIECE_SIZE));
    const struct timespec long_ago[2] = { { 1000, 5 }, { 1000, 5 } };
    struct stat status;
    struct bytes back;

    put_file(root, "src/é \xff\n.txt", "data");
    put_file(root, "run.sh", "true");
    put_file(root, "empty", "");
    put_file(root, "large", large);
    assert_ok(symlink("../run.sh", path_join(arena, root, "src/link")));
    assert_ok(chmod(path_join(arena, root, "run.sh"), 0700));
    assert_ok(utimensat(AT_FDCWD, path_join(arena, root, "run.sh"), long_ago, 0));

    assert_ok(copy(index_of(root), to));
    assert_text(get_file(to, "src/é \xff\n.txt"), "data");
    assert_text(get_file(to, "src/link"), "true");
    assert_text(get_file(to, "empty"), "");
    assert_ok(file_read(arena, path_join(arena, to, "large"), 2 * PIECE_SIZE, &back, err));
    assert_true(text_equal(back.data, large));
    assert_ok(stat(path_join(arena, to, "run.sh"), &status));
    assert_int_equal(status.st_mode & 0777, 0700);
    assert_memory_equal(&status.st_mtim, long_ago, sizeof *long_ago);
}

static void test_a_file_that_changed_since_it_was_listed_is_not_given_out(void **state)
{
    const char *root = temporary_folder();

    put_file(root, "a", "data");

    struct piece_index *index = index_of(root);

    put_file(root, "a", "date");
    assert_fails(copy(index, temporary_folder()), ERROR_CONFLICT);
}

static void test_a_small_change_to_many_files_makes_few_new_pieces(void **state)
{
    const char *root = temporary_folder();

    for (int i = 0; i < 6000; i++) {
        const char *path = text_format(arena, "%s/%d", root, i);

        assert_ok(file_write(path, bytes_of(path), 0600, err));
    }

    struct piece_index *before = index_of(root);

    put_file(root, "1000.new", "one more");

    size_t added = piece_index_added(arena, index_of(root), before).count;

    assert_in_range(before->pieces.count, 20, 500);
    assert_in_range(added, 3,
                    6); /* a bundle, a part of the list and its root; or each cut in two */
}

static void test_a_piece_with_other_bytes_is_refused(void **state)
{
    struct piece piece = piece_pack(arena, digest_of(arena, bytes_of("data")), bytes_of("date"));

    assert_fails(piece_unpack(arena, &piece, &(struct bytes){ 0 }, err), ERROR_INVALID);
}

static int count_entries(void *count, struct manifest some, struct error *error)
{
    *(size_t *)count += some.count;
    return 0;
}

static int read_own(void *tree, struct arena *scratch, const char *digest, struct bytes *data,
                    struct error *error)
{
    FOR_EACH (piece, ((struct tree *)tree)->pieces)
        if (text_equal(piece->digest, digest))
            *data = piece->data;
    return 0;
}

static int walk(struct manifest files, size_t *count)
{
    struct tree tree = tree_of(arena, files);

    return tree_walk(arena, tree.digest, &(struct tree_source){ read_own, &tree }, count_entries,
                     count, err);
}

static void test_a_list_cannot_lead_out_of_its_folder_or_name_a_path_twice(void **state)
{
    const char *const cases[] = { "../a", "/etc/a", "a/../../b", "a a", "b a" };

    for (EACH_CASE(c, cases)) {
        struct texts paths = words(*c);
        struct manifest files = { 0 };

        FOR_EACH (path, paths)
            LIST_ADD(arena, files, { *path, FILE_FOLDER });
        assert_fails(walk(files, &(size_t){ 0 }), ERROR_INVALID);
    }
}

static void test_a_tree_may_have_a_terabyte_and_no_more(void **state)
{
    const char *digest = repeated('0', DIGEST_LENGTH);
    struct manifest files = { 0 };
    size_t count = 0;

    LIST_ADD(arena, files,
             { "a", .size = LIMIT_TREE_BYTES, .digest = digest,
               .pieces = repeated('0', LIMIT_TREE_BYTES / PIECE_SIZE * DIGEST_LENGTH) });
    assert_ok(walk(files, &count));
    assert_int_equal(count, 1);
    LIST_ADD(arena, files, { "b", .size = 1, .digest = digest, .pieces = digest });
    assert_fails(walk(files, &count), ERROR_TOO_LARGE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_folder_comes_back_with_its_modes_times_and_links),
        TEST(test_a_file_that_changed_since_it_was_listed_is_not_given_out),
        TEST(test_a_small_change_to_many_files_makes_few_new_pieces),
        TEST(test_a_piece_with_other_bytes_is_refused),
        TEST(test_a_list_cannot_lead_out_of_its_folder_or_name_a_path_twice),
        TEST(test_a_tree_may_have_a_terabyte_and_no_more),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
