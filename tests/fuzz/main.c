/* One program for all targets. $FUZZ_TARGET chooses; without it, they are listed. */
#include <archive.h>
#include <archive_entry.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "berth/base/limits.h"
#include "berth/os/file.h"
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

static void write_tar(struct input in, int fd)
{
    struct archive *tar = archive_write_new();
    struct texts lines = text_words(in.arena, in.text, "\n");

    require(archive_write_set_format_gnutar(tar) == 0 && archive_write_open_fd(tar, fd) == 0);
    FOR_EACH (line, lines) {
        struct archive_entry *entry = archive_entry_new();
        const char *path = text_until(in.arena, *line + 1, " ");
        const char *rest = text_trim(in.arena, *line + 1 + strlen(path));
        char kind = **line;

        archive_entry_set_pathname(entry, path);
        archive_entry_set_filetype(entry, kind == 'd'   ? AE_IFDIR
                                          : kind == 'l' ? AE_IFLNK
                                          : kind == 'p' ? AE_IFIFO
                                                        : AE_IFREG);
        if (kind == 'l')
            archive_entry_set_symlink(entry, rest);
        else if (kind == 'h')
            archive_entry_set_hardlink(entry, rest);
        else if (kind == 'f')
            archive_entry_set_size(entry, (la_int64_t)strlen(rest));
        if (archive_write_header(tar, entry) == 0 && kind == 'f')
            archive_write_data(tar, rest, strlen(rest));
        archive_entry_free(entry);
    }
    archive_write_free(tar);
}

int tar_file(struct input in)
{
    int fd = file_open_temporary(in.arena, in.err);

    require(fd >= 0);
    if (*in.text == '!')
        file_write_all(fd, (struct bytes){ in.bytes.data + 1, in.bytes.size - 1 }, in.err);
    else
        write_tar(in, fd);
    return fd;
}

void try_flags(struct input in, const struct command *command, const struct flag *flags)
{
    for (const struct flag *flag = flags; flag->name || flag->included; flag++) {
        char *settings = command->defaults
                             ? arena_copy(in.arena, command->defaults, command->settings_size)
                             : arena_alloc(in.arena, command->settings_size);

        if (flag->included)
            try_flags(in, command, flag->included);
        else if (flag->parse)
            flag->parse(in.arena, in.text, settings + flag->offset, in.err);
    }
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
