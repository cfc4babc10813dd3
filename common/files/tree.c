#include "berth/files/tree.h"

#include <string.h>

#include "berth/base/crypto.h"
#include "berth/base/units.h"

#define ROOT_HEAD "berth tree 1\n" /* the digests of the parts follow, run together */
#define ENTRIES_PER_PART 256       /* on average */

/* Adds TEXT, which has only whole entries, to the tree as parts of at most PIECE_SIZE. So a reader
 * knows that only a part of exactly PIECE_SIZE can end in the middle of an entry. */
static void add_parts(struct arena *arena, struct tree *tree, struct bytes text, struct buf *root)
{
    for (size_t at = 0; at < text.size; at += PIECE_SIZE) {
        struct bytes part = { text.data + at, MIN(text.size - at, PIECE_SIZE) };

        LIST_ADD(arena, tree->pieces, { digest_of(arena, part), part });
        buf_add(root, LIST_LAST(tree->pieces)->digest, DIGEST_LENGTH);
    }
}

struct tree tree_of(struct arena *arena, struct manifest manifest)
{
    struct arena scratch = { 0 };
    struct buf root = { .arena = arena }, text = { .arena = &scratch };
    struct tree tree = { 0 };

    buf_printf(&root, ROOT_HEAD);
    FOR_EACH (file, manifest) {
        file_entry_write(&text, file, false);
        if (path_hash(file->path) % ENTRIES_PER_PART == 0 || file == LIST_LAST(manifest)) {
            add_parts(arena, &tree,
                      (struct bytes){ arena_copy(arena, text.data, text.size), text.size }, &root);
            text.size = 0;
        }
    }
    arena_free(&scratch);
    tree.digest = digest_of(arena, buf_bytes(&root));
    LIST_ADD(arena, tree.pieces, { tree.digest, buf_bytes(&root) });
    return tree;
}

struct walk {
    struct arena *arena;
    struct tree_source *source;
    tree_visitor *visit;
    void *context;
    struct manifest *kept; /* collects the entries, in place of a visitor */
    const char *last_path;
    int64_t files, bytes, text_size;
};

/* Returns 1 if the piece was read. Returns 0 if it is missing, and adds it to the missing
 * pieces. */
static int read_piece(struct walk *walk, struct arena *arena, const char *digest,
                      struct bytes *data, struct error *err)
{
    struct tree_source *source = walk->source;

    LIST_ADD(walk->arena, source->own, digest);
    if (source->read(source->context, arena, digest, data, err) == 0)
        return 1;
    LIST_ADD(walk->arena, source->missing, digest);
    return err->kind == ERROR_NOT_FOUND ? 0 : -1;
}

static int check_entries(struct walk *walk, struct manifest some, struct error *err)
{
    if (some.count > 0 && strcmp(walk->last_path, some.items[0].path) >= 0)
        return fail(err, ERROR_INVALID, "a list of files is out of order");
    FOR_EACH (file, some) {
        if (file->kind == FILE_PLAIN && (!file->digest || (file->size > 0 && !file->pieces)))
            return fail(err, ERROR_INVALID, "a list of files lacks a digest");
        if (++walk->files > LIMIT_TREE_FILES || (walk->bytes += file->size) > LIMIT_TREE_BYTES)
            return fail(err, ERROR_TOO_LARGE, "the files pass the limit of %s and %d files",
                        format_bytes(walk->arena, LIMIT_TREE_BYTES), LIMIT_TREE_FILES);
    }
    walk->last_path =
        some.count > 0 ? text_copy(walk->arena, LIST_LAST(some)->path) : walk->last_path;
    return 0;
}

static int take_entries(struct walk *walk, struct arena *scratch, struct bytes text,
                        struct error *err)
{
    struct manifest some = { 0 };

    if (walk->kept)
        text.data = arena_copy(walk->arena, text.data, text.size);
    if (manifest_read(scratch, text, &some, err) < 0 || check_entries(walk, some, err) < 0)
        return -1;
    if (!walk->kept)
        return walk->visit(walk->context, some, err);
    FOR_EACH (file, some)
        LIST_ADD(walk->arena, *walk->kept, *file);
    return 0;
}

static int walk_parts(struct walk *walk, const char *digests, struct error *err)
{
    const size_t longest_entry = LIMIT_TREE_BYTES / PIECE_SIZE * DIGEST_LENGTH + 2 * PIECE_SIZE;
    struct arena scratch = { 0 };
    struct buf text = { &scratch, longest_entry };
    int result = 0;

    for (; result >= 0 && *digests; digests += DIGEST_LENGTH) {
        struct bytes part = { "" };

        result =
            read_piece(walk, &scratch, arena_copy(walk->arena, digests, DIGEST_LENGTH), &part, err);
        if (result > 0
            && ((walk->text_size += (int64_t)part.size) > LIMIT_MANIFEST
                || !buf_add(&text, part.data, part.size)))
            result = fail(err, ERROR_TOO_LARGE, "a list of files is too long");
        if (result > 0 && part.size == PIECE_SIZE && digests[DIGEST_LENGTH])
            continue;
        if (result > 0 && walk->source->missing.count == 0)
            result = take_entries(walk, &scratch, buf_bytes(&text), err);
        arena_free(&scratch);
        text = (struct buf){ &scratch, longest_entry };
    }
    arena_free(&scratch);
    return MIN(result, 0);
}

static int walk_tree(struct walk *walk, const char *digest, struct error *err)
{
    struct bytes root;

    walk->source->own = walk->source->missing = (struct texts){ 0 };
    walk->last_path = "";

    int found = read_piece(walk, walk->arena, digest, &root, err);

    if (found <= 0)
        return found;

    const char *digests = text_after(arena_copy(walk->arena, root.data, root.size), ROOT_HEAD);
    size_t length = digests ? strspn(digests, DIGITS "abcdef") : 0;

    if (!digests || digests[length] || length % DIGEST_LENGTH != 0)
        return fail(err, ERROR_INVALID, "%.16s is not a list of files", digest);
    return walk_parts(walk, digests, err);
}

int tree_walk(struct arena *arena, const char *digest, struct tree_source *source,
              tree_visitor *visit, void *context, struct error *err)
{
    return walk_tree(&(struct walk){ arena, source, visit, context }, digest, err);
}

int tree_load(struct arena *arena, const char *digest, struct tree_source *source,
              struct manifest *manifest, struct error *err)
{
    *manifest = (struct manifest){ 0 };
    return walk_tree(&(struct walk){ arena, source, .kept = manifest }, digest, err);
}
