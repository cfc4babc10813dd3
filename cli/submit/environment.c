#include "submit/environment.h"

#include <string.h>
#include <sys/stat.h>

#include "berth/base/crypto.h"
#include "berth/files/build.h"
#include "berth/os/credential_archive.h"
#include "berth/os/file.h"
#include "files/environment_sources.h"
#include "script/python_setup.h"

/* Adds an environment's sources to the files of a job. */
struct adder {
    struct arena *arena;
    struct scan *scan;
    struct environment_sources sources;
    const char *folder; /* of the environment's file */
    bool is_apart;      /* that file goes into ENVIRONMENT_FOLDER, with what it names */
};

int parse_environment(struct arena *arena, const char *text, void *out, struct error *err)
{
    if (env_names_a_file(text))
        return parse_text(arena, text, out, err);
    if (strstr(text, "://"))
        return fail(err, ERROR_INVALID,
                    "give an image as a file; `apptainer pull image.sif %.200s` makes one", text);
    if (strchr(text, '/') || texts_have(TEXTS(".lock", ".toml", ".def", ".in"), strrchr(text, '.')))
        return fail(
            err, ERROR_INVALID,
            "Berth builds from environment.yml, uv.lock, requirements.txt or an Apptainer "
            "image (.sif), and knows those by their endings; export '%.200s' as one of them",
            text);
    return parse_name(arena, text, out, err);
}

/* The path that the absolute PATH has below FOLDER: "" for FOLDER itself, and NULL outside it. */
static const char *relative_to(const char *folder, const char *path)
{
    return text_equal(folder, path) ? "" : path_below(folder, path);
}

static bool is_in_a_project(const struct adder *self, const char *path)
{
    FOR_EACH (project, self->sources.projects)
        if (path_below(relative_to(self->scan->root, *project), path))
            return true;
    return false;
}

/* Whether an install of the project reads this file for more than its own Python code. That is a
 * list of requirements, or what an extension is compiled from. */
static bool shapes_the_install(const char *path)
{
    const char *name = path_base(path), *ending = strrchr(name, '.');

    return texts_have(TEXTS(".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".cu", ".cuh", ".pyx",
                            ".pxd", ".rs", ".f", ".f90", ".whl"),
                      ending)
           || texts_have(TEXTS("CMakeLists.txt", "meson.build", "Cargo.toml"), name)
           || (strstr(path, "requirements") && texts_have(TEXTS(".txt", ".in"), ending));
}

/* Each job imports its own copy of a project, so the project must be among the job's files. */
static int check_projects(const struct adder *self, struct error *err)
{
    struct arena *arena = self->arena;

    FOR_EACH (project, self->sources.projects) {
        const char *path = self->is_apart ? NULL : relative_to(self->scan->root, *project);

        if (!path)
            return fail(err, ERROR_REFUSED,
                        "it installs %s, which is outside the folder that is sent with the job; "
                        "submit from a folder that has both, or give a wheel of it",
                        *project);
        if (!manifest_find(self->scan->files, path_join(arena, path, "pyproject.toml"))
            && !manifest_find(self->scan->files, path_join(arena, path, "setup.py")))
            return fail(err, ERROR_REFUSED,
                        "it installs %s, which is not among the job's files; add it to git, or "
                        "send it with the line !/%s in .berthignore",
                        *project, path);
    }
    return 0;
}

/* The entry of one source. A link, or a file that is apart, is read from where it really is.
 * Only the file that the user named may be a link to the outside: a cloned repository must not be
 * able to send a file from elsewhere on this machine. */
static int entry_of(const struct adder *self, const char *source, struct file_entry *file,
                    struct error *err)
{
    struct arena *arena = self->arena;
    const char *top = self->is_apart ? self->folder : self->scan->root;
    const char *path = path_below(top, source), *real = path_real(arena, source);
    bool is_typed = source == self->sources.files.items[0];
    struct stat status;

    if (!real || stat(real, &status) < 0)
        return fail_errno(err, "cannot read %s", source);
    if (!path || (!is_typed && !path_below(top, real)))
        return fail(err, ERROR_REFUSED,
                    "it names %s, which is outside the folder that is sent with the job", real);
    *file = file_entry_of(self->is_apart ? text_format(arena, ENVIRONMENT_FOLDER "%s", path) : path,
                          &status);
    file->stamp = file->size > PIECE_SIZE ? file->stamp : 0; /* a small file is always read */
    file->origin = self->is_apart || !text_equal(real, source) ? real : NULL;

    struct archive_member member = { path_base(real), MEMBER_FILE, file->size };
    int is_credential =
        file->origin ? member_is_credential(path_parent(arena, real), &member, err) : 0;

    return is_credential > 0
               ? fail(err, ERROR_REFUSED,
                      "%s has a credential, which is encrypted only in a file of the job's own "
                      "folder; move the file there",
                      real)
               : is_credential;
}

/* OWN is set to the entry of the environment's own file. */
static int list_sources(const struct adder *self, struct manifest *entries, struct file_entry *own,
                        struct error *err)
{
    struct file_entry file;

    *entries = (struct manifest){ 0 };
    FOR_EACH (source, self->sources.files) {
        if (self->is_apart && !path_below(self->folder, *source)
            && text_equal(path_base(*source), ".python-version"))
            continue;
        if (entry_of(self, *source, &file, err) < 0)
            return -1;
        if (source == self->sources.files.items)
            *own = file;
        LIST_ADD(self->arena, *entries, file);
    }
    return 0;
}

/* PATH ends in '/' if it is a folder. */
static bool has_source_at(struct manifest sources, const char *path)
{
    FOR_EACH (file, sources)
        if (*path_base(path) ? text_equal(file->path, path) : text_after(file->path, path) != NULL)
            return true;
    return false;
}

static struct manifest sorted_without_repeats(struct arena *arena, struct manifest files)
{
    struct manifest unique = { 0 };

    manifest_sort(&files);
    FOR_EACH (file, files)
        if (file == files.items || !text_equal(file->path, file[-1].path))
            LIST_ADD(arena, unique, *file);
    return unique;
}

/* Puts SOURCES among the job's files, in place of any entries that those have for them, and of the
 * path MOVED. With ONLY_NEEDED, nothing else stays but the projects. */
static void merge_into_scan(const struct adder *self, struct manifest sources, const char *moved,
                            bool only_needed)
{
    struct scan *scan = self->scan;
    struct manifest files = { 0 };

    FOR_EACH (file, scan->files)
        if (!manifest_find(sources, file->path) && !text_equal(file->path, moved)
            && (!only_needed || is_in_a_project(self, file->path)))
            LIST_ADD(self->arena, files, *file);
    FOR_EACH (file, sources)
        LIST_ADD(self->arena, files, *file);
    manifest_sort(&files);
    scan->files = files;
    scan->bytes = manifest_bytes(files);
    scan->count = 0;
    FOR_EACH (file, files)
        scan->count += file->kind == FILE_PLAIN;
}

/* `submit` names what an ignore rule leaves out, which is no longer true of these. */
static void drop_from_left_out(const struct adder *self, struct manifest sources, const char *moved)
{
    struct texts left_out = { 0 };

    FOR_EACH (path, self->scan->left_out) {
        const char *whole = path_join(self->arena, text_or(self->scan->start, ""), *path);

        if (!has_source_at(sources, whole) && !text_equal(whole, moved))
            LIST_ADD(self->arena, left_out, *path);
    }
    self->scan->left_out = left_out;
}

/* Neither the file's name nor its place is part of the digest, so two projects with the same file
 * share a build. The place does count if the file installs a project, which a build finds by its
 * path. */
static int digest_content(const struct adder *self, struct manifest sources,
                          struct environment_file *environment, struct error *err)
{
    struct arena *arena = self->arena;
    const char *folder = path_parent(arena, environment->path);
    struct manifest earlier = { 0 };
    struct digest *digest = digest_begin(arena);

    digest_add(digest,
               bytes_of(text_format(arena, "%s %s\n",
                                    environment_kind_names[environment_kind_of(environment->path)],
                                    self->sources.projects.count > 0 ? folder : "")));
    FOR_EACH (file, self->scan->files) {
        if (!manifest_find(sources, file->path)
            && !(file->kind == FILE_PLAIN && is_in_a_project(self, file->path)
                 && shapes_the_install(file->path)))
            continue;
        if (file->size > PIECE_SIZE && earlier.count == 0)
            earlier = last_manifest_load(arena, self->scan->root);
        const struct file_entry *before = manifest_find(earlier, file->path);
        const char *name = text_equal(file->path, environment->path)
                               ? ""
                               : text_or(path_below(folder, file->path), file->path);
        const char *content = file_is_as_before(file, before) ? before->digest : NULL;

        if (!content && file_digest(arena, self->scan->root, file, &content, err) < 0)
            return -1;
        digest_add(digest, bytes_of(text_format(arena, "%s %s\n", content, name)));
    }
    environment->digest = digest_end(arena, digest);
    return 0;
}

static int add_sources(struct arena *arena, struct draft *draft, struct error *err)
{
    struct spec *spec = &draft->spec;
    struct adder self = { arena, &draft->scan };
    struct manifest sources;
    struct file_entry own = { 0 };
    bool is_image = environment_kind_of(spec->needs.env) == ENVIRONMENT_IMAGE;
    const char *root = text_or(draft->scan.root, path_real(arena, ".")), *path;

    if (!root)
        return fail_errno(err, "cannot find the current folder");
    if (path_absolute(arena, spec->needs.env, &path, err) < 0
        || environment_sources_find(arena, path, root, &self.sources, err) < 0
        || (spec->chdir && self.sources.projects.count > 0
            && scan_current_folder(arena, true, &draft->scan, err) < 0))
        return -1;
    const char *inside = path_below(root, self.sources.files.items[0]);

    draft->scan.root = root;
    draft->scan.is_work_tree &= !spec->chdir;
    self.folder = path_parent(arena, self.sources.files.items[0]);
    self.is_apart = is_image || !inside;
    if (check_projects(&self, err) < 0 || list_sources(&self, &sources, &own, err) < 0)
        return -1;
    spec->needs.environment =
        (struct environment_file){ own.path, .bytes = is_image ? own.size : 0 };
    sources = sorted_without_repeats(arena, sources);
    merge_into_scan(&self, sources, is_image ? inside : NULL, spec->chdir);
    drop_from_left_out(&self, sources, is_image ? inside : NULL);
    return digest_content(&self, sources, &spec->needs.environment, err);
}

/* A script that sets up a Python of its own would run with that one, and nothing would say so. In
 * an image such lines are about the image's own Python. */
static int check_script(struct arena *arena, const struct spec *spec, struct error *err)
{
    const char *line;
    size_t number = environment_kind_of(spec->needs.env) == ENVIRONMENT_IMAGE || !spec->script.data
                        ? 0
                        : find_python_setup(arena, spec->script.data, &line);

    return number == 0
               ? 0
               : fail(err, ERROR_REFUSED,
                      "line %zu of the script, `%.100s`, would replace or change that environment. "
                      "Remove the line, since Berth reads your login files and activates the "
                      "environment; or submit it without that --env",
                      number, line);
}

int environment_add(struct arena *arena, struct draft *draft, struct error *err)
{
    struct spec *spec = &draft->spec;

    if (!env_names_a_file(spec->needs.env))
        return 0;
    if (spec->chdir) {
        spec->files = NULL;
        spec->credentials = (struct credential_files){ 0 };
    }
    return check_script(arena, spec, err) < 0 || add_sources(arena, draft, err) < 0
               ? fail_within(err, "--env %s", spec->needs.env)
               : 0;
}

int environment_check_kept(const struct spec *spec, struct error *err)
{
    if (env_names_a_file(spec->needs.env) && !spec->needs.environment.path)
        return fail(err, ERROR_USAGE,
                    "--env with a file changes the job's files; use `berth rerun --current`");
    return 0;
}
