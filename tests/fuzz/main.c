/* One program for all targets. $FUZZ_TARGET chooses; without it, they are listed. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "berth/file.h"
#include "berth/limits.h"
#include "fuzz.h"

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct target *chosen;

void broken(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, condition);
    abort();
}

const char *part(struct input in, size_t number)
{
    struct texts parts = text_split(in.arena, in.text, '\f');

    return parts.items[MIN(number, parts.count - 1)];
}

static void remove_folder(void *path)
{
    struct error err;

    require(folder_remove(path, &err) == 0);
}

const char *scratch_folder(struct input in)
{
    const char *form = path_join(in.arena, text_or(getenv("TMPDIR"), "/tmp"), "berth-fuzz-XXXXXX");
    char *path = mkdtemp((char *)form);

    require(path);
    arena_defer(in.arena, remove_folder, path);
    return path;
}

static void write_seeds(const char *folder)
{
    struct arena arena = { 0 };
    struct texts seeds = { 0 }, patterns = text_words(&arena, text_or(chosen->recordings, ""), " ");
    struct error err;

    for (const char *const *example = chosen->examples; example && *example; example++)
        LIST_ADD(&arena, seeds, *example);
    FOR_EACH (pattern, patterns) {
        glob_t found;
        struct bytes contents;

        require(glob(path_join(&arena, TEST_DATA, *pattern), 0, NULL, &found) == 0);
        for (size_t i = 0; i < found.gl_pathc; i++) {
            require(file_read(&arena, found.gl_pathv[i], MIB, &contents, &err) == 0);
            LIST_ADD(&arena, seeds, contents.data);
        }
        globfree(&found);
    }
    FOR_EACH (seed, seeds)
        require(file_write(text_format(&arena, "%s/seed-%04td", folder, seed - seeds.items),
                           bytes_of(*seed), 0600, &err)
                == 0);
    arena_free(&arena);
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    const struct target *tables[] = { common_targets, cli_targets, agent_targets, server_targets };
    const char *name = getenv("FUZZ_TARGET"), *seeds = getenv("FUZZ_WRITE_SEEDS");

    for (size_t i = 0; i < COUNT(tables); i++)
        for (const struct target *target = tables[i]; target->name; target++)
            if (text_equal(target->name, name))
                chosen = target;
            else if (!name)
                puts(target->name);
    if (!chosen) {
        if (name)
            fprintf(stderr, "there is no target %s\n", name);
        exit(name ? EXIT_FAILURE : EXIT_SUCCESS);
    }
    if (seeds)
        write_seeds(seeds);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = { 0 };
    struct error err;
    const char *copy = arena_copy(&arena, data, size);

    /* A copy of its own, so that a read past its NUL is seen. */
    chosen->feed((struct input){ &arena, &err, { copy, size }, text_copy(&arena, copy) });
    arena_free(&arena);
    return 0;
}
