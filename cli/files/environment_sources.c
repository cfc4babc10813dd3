#include "files/environment_sources.h"

#include <string.h>
#include <sys/stat.h>

#include "berth/base/limits.h"
#include "berth/files/build.h"
#include "berth/model/environment.h"
#include "berth/os/file.h"
#include "script/named_paths.h"

#define INDEX_DEPTH 2 /* of a local channel or index: a folder for each platform or package */

struct finder {
    struct arena *arena;
    const char *root;
    const char *folder; /* of the environment's file, where the tools run */
    struct environment_sources *sources;
    struct texts seen; /* the paths that have been followed */
};

static const char *with_real_parent(struct arena *arena, const char *path)
{
    return path_join(arena, text_or(path_real(arena, path_parent(arena, path)), ""),
                     path_base(path));
}

static bool is_a_package(const char *path)
{
    return texts_have(TEXTS(".whl", ".gz", ".zip", ".conda", ".bz2"),
                      strrchr(path_base(path), '.'));
}

static int add_file(struct finder *self, const char *path, struct error *err);

static int add_if_there(struct finder *self, const char *folder, struct texts names,
                        struct error *err)
{
    FOR_EACH (name, names) {
        const char *path = path_join(self->arena, folder, *name);

        if (file_exists(path) && add_file(self, path, err) < 0)
            return -1;
    }
    return 0;
}

/* For a folder of wheels, or a local conda channel. */
static int add_packages(struct finder *self, const char *folder, int depth, struct error *err)
{
    struct texts names;
    struct stat status;

    if (folder_list(self->arena, folder, &names, err) < 0)
        return -1;
    FOR_EACH (name, names) {
        const char *path = path_join(self->arena, folder, *name);

        if (**name == '.' || stat(path, &status) < 0)
            continue;
        if (S_ISDIR(status.st_mode) && depth < INDEX_DEPTH
            && add_packages(self, path, depth + 1, err) < 0)
            return -1;
        if (S_ISREG(status.st_mode)
            && (is_a_package(*name) || texts_have(TEXTS("repodata.json", "index.html"), *name)))
            LIST_ADD(self->arena, self->sources->files, with_real_parent(self->arena, path));
    }
    return 0;
}

static int add_folder(struct finder *self, const char *folder, struct error *err)
{
    struct arena *arena = self->arena;

    if (!file_exists(path_join(arena, folder, "pyproject.toml"))
        && !file_exists(path_join(arena, folder, "setup.py")))
        return add_packages(self, folder, 1, err);
    LIST_ADD(arena, self->sources->projects, folder);
    return add_if_there(self, folder, TEXTS("pyproject.toml", "setup.py", "setup.cfg"), err);
}

/* Adds the file or folder that the file FROM refers to as NAME, if it exists. pip looks for an
 * included list beside FROM, and for a package in the current folder. */
static int follow(struct finder *self, const char *from, const char *name, struct error *err)
{
    struct arena *arena = self->arena;
    struct texts bases = TEXTS(path_parent(arena, from), self->folder);
    struct stat status;

    if (*name == '/')
        return path_below(self->root, path_join(arena, text_or(path_real(arena, name), ""), ""))
                   ? fail(err, ERROR_INVALID,
                          "%s names %.200s, which is a path of this machine; write it relative to "
                          "that file, such as ./wheels or -e .",
                          path_base(from), name)
                   : 0;
    FOR_EACH (base, bases) {
        const char *path = path_join(arena, *base, name), *real = path_real(arena, path);

        if (!real || stat(real, &status) < 0 || texts_have(self->seen, real))
            continue;
        if (S_ISDIR(status.st_mode))
            LIST_ADD(arena, self->seen, real);
        if ((S_ISDIR(status.st_mode) ? add_folder(self, real, err) : add_file(self, path, err)) < 0)
            return -1;
    }
    return 0;
}

static int add_file(struct finder *self, const char *path, struct error *err)
{
    struct arena *arena = self->arena;
    const char *real = path_real(arena, path), *ending = strrchr(path_base(path), '.'), *text;
    struct stat status;

    if (!real || stat(real, &status) < 0)
        return fail_errno(err, "cannot read %s", path);
    if (!S_ISREG(status.st_mode))
        return fail(err, ERROR_INVALID, "%s is not a file", path);
    if (texts_have(self->seen, real))
        return 0;
    if (self->sources->files.count >= LIMIT_ENVIRONMENT_FILES)
        return fail(err, ERROR_TOO_LARGE, "it names more than %d files", LIMIT_ENVIRONMENT_FILES);
    path = with_real_parent(arena, path);
    LIST_ADD(arena, self->seen, real);
    LIST_ADD(arena, self->sources->files, path);
    if (is_a_package(path) || environment_kind_of(path) == ENVIRONMENT_IMAGE
        || texts_have(TEXTS(".py", ".cfg"), ending))
        return 0;
    if (file_read_text(arena, path, LIMIT_ENVIRONMENT_FILE, &text, err) < 0)
        return -1;
    struct texts names = texts_have(TEXTS(".lock", ".toml"), ending)
                             ? paths_in_toml(arena, text)
                             : paths_in_requirements(arena, text);

    if (names.count > LIMIT_ENVIRONMENT_FILES)
        return fail(err, ERROR_TOO_LARGE, "it names more than %d files", LIMIT_ENVIRONMENT_FILES);
    FOR_EACH (name, names)
        if (follow(self, path, *name, err) < 0)
            return -1;
    return 0;
}

int environment_sources_find(struct arena *arena, const char *path, const char *root,
                             struct environment_sources *sources, struct error *err)
{
    enum environment_kind kind = environment_kind_of(path);
    struct finder self = { arena, root, path_real(arena, path_parent(arena, path)), sources };

    *sources = (struct environment_sources){ 0 };
    if (add_file(&self, path, err) < 0)
        return -1;
    if (kind == ENVIRONMENT_UV
        && add_file(&self, path_join(arena, self.folder, "pyproject.toml"), err) < 0)
        return fail_within(err, "uv needs the project's file beside its lock");
    if (kind != ENVIRONMENT_UV && kind != ENVIRONMENT_PIP)
        return 0;
    const char *project = path_join(arena, self.folder, "pyproject.toml");

    if (file_exists(project)) /* for its `requires-python`, even if nothing installs it */
        texts_add_once(arena, &sources->files, project);
    return add_if_there(&self, self.folder, TEXTS("uv.toml", ".python-version"), err) < 0
               ? -1
               : add_if_there(&self, root, TEXTS(".python-version"), err);
}
