/* `berth init`, which writes a project's first berth.yaml from the files in the current folder. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "berth/base/limits.h"
#include "berth/base/patterns.h"
#include "berth/base/utf8.h"
#include "berth/base/yaml_document.h"
#include "berth/files/build.h"
#include "berth/os/file.h"
#include "commands/commands.h"
#include "files/project_folder.h"
#include "files/saved_state.h"
#include "output/terminal.h"

#define INDENT 11
#define PLAIN_CHARACTERS LETTERS DIGITS "._-+"

struct findings {
    const char *name;     /* NULL if the folder's name has nothing to make one of */
    struct texts envs;    /* the best first */
    struct texts results; /* folders whose files a user wants back */
    struct texts bulky;   /* folders of output that is usually too large to bring back each time */
    struct texts data_sets; /* those that were pushed from within this folder */
    bool has_data, has_pyproject;
};

/* The folder's name, with a dash for each run of characters that a name cannot have. */
static const char *name_for(struct arena *arena, const char *folder)
{
    struct buf name = { .arena = arena };

    for (const char *rest = path_base(folder); *(rest += strcspn(rest, LETTERS DIGITS));) {
        size_t length = strspn(rest, PLAIN_CHARACTERS);

        buf_printf(&name, "%s%.*s", name.size > 0 ? "-" : "", (int)length, rest);
        rest += length;
    }
    return name.size > 0 ? utf8_cut(arena, buf_text(&name), LIMIT_NAME) : NULL;
}

static bool is_folder(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* Those of NAMES that are folders here, or that IGNORED expects: a fresh clone has no output yet.
 */
static struct texts folders_among(struct arena *arena, struct texts names, struct patterns ignored)
{
    struct texts found = { 0 };

    FOR_EACH (name, names)
        if (is_folder(*name) || (!file_exists(*name) && patterns_cover(ignored, *name, true)))
            LIST_ADD(arena, found, text_format(arena, "%s/", *name));
    return found;
}

static struct findings look_around(struct arena *arena, const char *folder, struct texts names)
{
    struct texts envs = TEXTS("uv.lock", "environment.yml", "environment.yaml", "requirements.txt");
    struct findings found = { name_for(arena, folder), .has_data = is_folder("data"),
                              .has_pyproject = texts_have(names, "pyproject.toml") };
    struct patterns ignored = { 0 };
    struct pushed_sources pushed = pushed_sources_load(arena);
    const char *rules;

    FOR_EACH (source, pushed)
        if (path_is_within(source->path, folder))
            LIST_ADD(arena, found.data_sets, source->name);
    FOR_EACH (name, envs)
        if (texts_have(names, *name))
            LIST_ADD(arena, found.envs, *name);
    FOR_EACH (name, names)
        if (text_equal(strrchr(*name, '.'), ".sif") && utf8_is_plain(*name) && !is_folder(*name))
            LIST_ADD(arena, found.envs, *name);
    if (file_read_text(arena, ".gitignore", MIB, &rules, &(struct error){ 0 }) == 0)
        patterns_add(arena, &ignored, 0, rules);
    found.results =
        folders_among(arena, TEXTS("results", "outputs", "output", "figures", "plots"), ignored);
    found.bulky = folders_among(
        arena, TEXTS("checkpoints", "ckpt", "runs", "logs", "lightning_logs"), ignored);
    return found;
}

/* Without a VALUE, the key is written as a comment, with an EXAMPLE. */
static void write_key(struct buf *yaml, const char *key, const char *value, const char *example,
                      const char *comment)
{
    const char *line =
        text_format(yaml->arena, "%s%s: %s", value ? "" : "# ", key, text_or(value, example));

    buf_printf(yaml, "%-30s # %s\n", line, comment);
}

static struct bytes yaml_of(struct arena *arena, const struct findings *found)
{
    const char *fetch = text_format(arena, "[%s]", texts_join(arena, found->results, ", "));
    struct buf yaml = { .arena = arena };
    struct texts sets = { 0 };

    FOR_EACH (name, found->data_sets)
        LIST_ADD(arena, sets, write_scalar(arena, *name));
    const char *data = text_format(arena, "[%s]", texts_join(arena, sets, ", "));

    buf_printf(&yaml, "# Defaults for this project's jobs: options of `berth submit`, without the "
                      "dashes.\n# A script's header wins over them, and the command line over "
                      "both.\n\n");
    write_key(&yaml, "project", found->name, "NAME", "its name in the history");
    write_key(&yaml, "env",
              found->envs.count > 0 ? write_scalar(arena, found->envs.items[0]) : NULL,
              "environment.yml", "the software that its jobs run with");
    write_key(&yaml, "fetch", found->results.count > 0 ? fetch : NULL, "[results/, '*.pt']",
              "what comes back, beside the small new files");
    write_key(&yaml, "data", sets.count > 0 ? data : NULL, "[NAME]",
              "data sets; a job finds one in $BERTH_DATA_NAME");
    write_key(&yaml, "gpus", NULL, "1", "for each job, and for `berth shell`");
    write_key(&yaml, "time", NULL, "4h", "the limit of a job that names none");
    return buf_bytes(&yaml);
}

static int write_new(const char *path, struct bytes contents, struct error *err)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0664);

    if (fd < 0)
        return fail_errno(err, "cannot make %s", path);
    if (file_finish(fd, path, file_write_all(fd, contents, err), err) == 0)
        return 0;
    unlink(path);
    return -1;
}

static const char *env_sentence(struct arena *arena, const struct findings *found)
{
    struct texts envs = found->envs;

    if (envs.count > 1)
        return text_format(
            arena, "%s, rather than %s", envs.items[0],
            texts_join(arena, (struct texts){ envs.items + 1, envs.count - 1 }, " or "));
    return envs.count > 0 ? envs.items[0]
           : found->has_pyproject
               ? "none; `uv lock` makes a uv.lock of pyproject.toml, to name here"
               : "none, since no uv.lock, environment.yml, requirements.txt or "
                 ".sif is here";
}

static void report(struct arena *arena, const struct findings *found)
{
    struct buf fetch = { .arena = arena };

    buf_printf(&fetch, "%s",
               found->results.count > 0 ? texts_join(arena, found->results, ", ")
                                        : "only the small new files");
    if (found->bulky.count > 0)
        buf_printf(&fetch, "; not %s, which may be large", texts_join(arena, found->bulky, ", "));
    printf("Wrote " PROJECT_FILE ":\n");
    print_hanging(arena, "  project", INDENT, text_or(found->name, "none"));
    print_hanging(arena, "  env", INDENT, env_sentence(arena, found));
    print_hanging(arena, "  fetch", INDENT, buf_text(&fetch));
    if (found->data_sets.count > 0)
        print_hanging(arena, "  data", INDENT, texts_join(arena, found->data_sets, ", "));
    printf("\nLook it over, and commit it. Then try:\n"
           "  berth submit --dry-run -- COMMAND\n");
    if (found->has_data && found->data_sets.count == 0)
        print_sentence(
            arena,
            "To keep data/ on the clusters, `berth data push NAME data`, and name it in the file.");
}

static int init(struct invocation *call, struct error *err)
{
    struct arena *arena = call->arena;
    const char *folder = path_real(arena, ".");
    struct texts names;

    if (!folder)
        return fail_errno(err, "cannot find the current folder");
    if (is_home_or_root(arena, folder))
        return fail(err, ERROR_REFUSED, "%s cannot be a project; change into the project's folder",
                    folder);
    if (folder_list(arena, ".", &names, err) < 0)
        return -1;
    FOR_EACH (name, names)
        if (texts_have(PROJECT_FILES, *name))
            return fail(err, ERROR_CONFLICT,
                        "%s is here already; edit it, or delete it to start anew", *name);

    struct findings found = look_around(arena, folder, names);

    if (write_new(PROJECT_FILE, yaml_of(arena, &found), err) < 0)
        return -1;
    report(arena, &found);
    return 0;
}

const struct command init_command = {
    .name = "init",
    .summary = "Write a berth.yaml, with default options for this project",
    .details = "It looks in this folder for an environment's file, for folders of results, and\n"
               "for data sets that you pushed from here.\n"
               "It needs no server, and never overwrites a file.",
    .example = "berth init",
    .run = init,
};
