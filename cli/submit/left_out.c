#include "submit/left_out.h"

#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#include "berth/files/build.h"
#include "berth/model/data_set.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "files/pushed_advice.h"

#define MOST_NAMED 5

/* The words of the job's command, variables and script, any of which may be a path. */
static struct texts words_of(struct arena *arena, const struct spec *spec)
{
    struct texts lines = text_words(arena, text_or(spec->script.data, ""), "\n"), words = { 0 };

    texts_add_all(arena, &lines, spec->argv);
    texts_add_all(arena, &lines, spec->variables);
    FOR_EACH (line, lines)
        if ((*line)[strspn(*line, BLANKS)] != '#')
            texts_add_all(arena, &words, text_words(arena, *line, "\"'=:,;&|<>()" BLANKS));
    return words;
}

static int refuse_named_links(struct arena *arena, const struct spec *spec, struct texts links,
                              struct error *err)
{
    struct texts words = links.count > 0 ? words_of(arena, spec) : (struct texts){ 0 };

    FOR_EACH (word, words)
        FOR_EACH (link, links) {
            const char *rest = text_after(text_or(text_after(*word, "./"), *word), *link);

            if (rest && (!*rest || *rest == '/'))
                return fail(
                    err, ERROR_REFUSED,
                    "it names %s, a link that leads out of this folder and so cannot travel. "
                    "Copy that in, name it with --data, or run in this very folder with --here; if "
                    "the "
                    "job does not need it, add it to .berthignore",
                    *link);
        }
    return 0;
}

/* The state of a rough search for the files that a script reads. The reader is not a shell. It
 * stops after the first command that it does not know, since that program might create any file. It
 * skips paths that are computed or conditional, and paths that look like outputs. */
struct reader {
    struct arena *arena;
    const struct scan *scan;
    const char *folder; /* where the script's cd has led, from the current folder */
    struct texts made;
    bool has_stopped;
    const char *found; /* a file that is read but not sent, relative to the root */
    bool is_outside;   /* `found` is outside the root, and relative to the current folder */
};

/* PATH relative to the root, without "." and ".."; NULL if it leads out of the root. */
static const char *from_root(const struct reader *self, const char *path)
{
    struct texts parts =
                     text_words(self->arena,
                                path_join(self->arena, text_or(self->scan->start, ""), path), "/"),
                 kept = { 0 };

    FOR_EACH (part, parts) {
        if (text_equal(*part, "..") && kept.count-- == 0)
            return NULL;
        if (!texts_have(TEXTS(".", ".."), *part))
            LIST_ADD(self->arena, kept, *part);
    }
    return texts_join(self->arena, kept, "/");
}

static bool is_sent(const struct reader *self, const char *path)
{
    for (const char *part = path; *part && !text_equal(part, ".");
         part = path_parent(self->arena, part)) {
        const struct file_entry *file = manifest_find(self->scan->files, part);

        if (file) /* the rest of a path through a link is not followed */
            return part == path || file->kind == FILE_LINK;
    }
    return !*path || text_equal(text_until(self->arena, path, "/"), ".git");
}

/* Whether PATH leads through a symbolic link to outside the root. refuse_named_links() has already
 * refused such a link unless .berthignore names it, and then the user has said that the job does
 * not need the link. */
static bool is_behind_link(const struct reader *self, const char *path)
{
    const char *whole = path_join(self->arena, self->scan->root, path);
    const char *real = text_or(path_real(self->arena, whole), whole);

    return !text_after(real, path_join(self->arena, self->scan->root, ""));
}

/* The first file that matches a WORD with wildcards; else the WORD itself. */
static const char *first_match(struct arena *arena, const char *word)
{
    glob_t matches;

    if (!strpbrk(word, "*?") || glob(word, 0, NULL, &matches) != 0)
        return word;
    word = text_copy(arena, matches.gl_pathv[0]);
    globfree(&matches);
    return word;
}

static bool has_any(struct arena *arena, const char *text, const char *words)
{
    struct texts list = text_words(arena, words, " ");

    return text_has_any(text_lower(arena, text), list.items, list.count);
}

/* Notes WORD as found if it names an input that exists here but is not sent. LEAD is the option,
 * variable or command that WORD belongs to. A folder may be meant for outputs, so it counts only
 * after `cd`, or after a LEAD that mentions data or input. */
static void read_path(struct reader *self, const char *lead, const char *word)
{
    struct arena *arena = self->arena;

    /* After an option, a word with wildcards may be a pattern, as in `find -name`. */
    if (self->found || !*word || strchr("/~-", *word)
        || strpbrk(word, *lead == '-' ? "$`{*?" : "$`{"))
        return;

    const char *here = first_match(arena, path_join(arena, self->folder, word)),
               *path = from_root(self, here);
    bool is_output =
        strchr(lead, '>') || text_equal(lead, "-o")
        || has_any(arena, lead, "out save log dest result cache resume ckpt checkpoint tmp");
    struct stat status;

    if (is_output)
        LIST_ADD(arena, self->made, text_or(path, here));
    FOR_EACH (made, self->made)
        is_output |= text_after(text_or(path, here), *made) != NULL;
    if (is_output || stat(here, &status) < 0 || (path && is_behind_link(self, path))
        || (path && is_sent(self, path))
        || (S_ISDIR(status.st_mode) && !text_equal(lead, "cd")
            && !has_any(arena, lead, "data input")))
        return;
    self->found = text_or(path, here);
    self->is_outside = !path;
}

static void change_folder(struct reader *self, const char *word)
{
    if (strstr(word, "SUBMIT_DIR") || strstr(word, "O_WORKDIR"))
        self->folder = strchr(word, '/') ? strchr(word, '/') + 1 : "";
    else if (strchr("/~-", *word) || strpbrk(word, "$`"))
        self->has_stopped = true;
    else
        self->folder = path_join(self->arena, self->folder, word);
}

static void read_command(struct reader *self, struct texts words)
{
    struct texts readers =
        TEXTS("cd", "source", ".", "export", "cat", "head", "tail", "wc", "cp", "ln");
    struct texts writers = TEXTS("mkdir", "rm", "touch", "tee");
    struct texts harmless = TEXTS("module", "ml", "conda", "mamba", "micromamba", "set", "unset",
                                  "echo", "printf", "date", "hostname", "pwd", "ulimit", "umask",
                                  "nvidia-smi", "trap", "ls", "which", "eval");
    const char *command = NULL, *lead = "";

    FOR_EACH (word, words) {
        const char *value = strrchr(*word, '>') ? strrchr(*word, '>') : strchr(*word, '=');
        bool is_copy_target = texts_have(TEXTS("cp", "ln"), command) && word == LIST_LAST(words);

        if (!command && !value
            && texts_have(
                TEXTS("if", "for", "while", "until", "case", "[", "[[", "test", "function"), *word))
            self->has_stopped = true;
        if (self->has_stopped)
            return;
        if (value)
            read_path(self, arena_copy(self->arena, *word, value - *word + 1), value + 1);
        else if (texts_have(writers, command) || is_copy_target)
            read_path(self, ">", *word);
        else if (command ? !texts_have(harmless, command) || strchr(lead, '>')
                         : strchr(*word, '/') != NULL)
            read_path(self, lead, *word);
        if (text_equal(command, "cd"))
            change_folder(self, *word);
        command = command || value ? command : *word;
        lead = **word == '-' || (value && !value[1]) || text_equal(*word, "cd") ? *word : "";
    }
    self->has_stopped |= command && !texts_have(readers, command) && !texts_have(writers, command)
                         && !texts_have(harmless, command);
}

static void read_script(struct reader *self, const char *script)
{
    struct bytes joined = bytes_of(script);

    bytes_replace(self->arena, &joined, "\\\n", " ");
    for (const char *rest = joined.data, *line;
         !self->has_stopped && (line = text_take_word(self->arena, &rest, "\n"));) {
        const char *comment = strstr(line, " #");
        struct texts commands = text_words(
            self->arena, comment ? arena_copy(self->arena, line, comment - line) : line, ";|&");

        if (line[strspn(line, BLANKS)] == '#')
            continue;
        self->has_stopped = strstr(line, "<<") || strstr(line, "()")
                            || (strstr(line, "||") && !strstr(line, "exit"));
        FOR_EACH (command, commands)
            read_command(self, text_words(self->arena, *command, "\"'<" BLANKS));
    }
}

static int refuse_read(struct arena *arena, const struct spec *spec, const struct scan *scan,
                       struct texts without, struct error *err)
{
    struct reader self = { arena, scan, "" };
    const char *program = spec->script.data ? text_until(arena, spec->script.data, "\n") : NULL;

    FOR_EACH (path, without)
        LIST_ADD(arena, self.made, text_or(from_root(&self, *path), *path));
    if (spec->script_options.folder)
        change_folder(&self, spec->script_options.folder);
    if (spec->script_options.input && !strchr(spec->script_options.input, '%'))
        read_path(&self, "", spec->script_options.input);
    read_command(&self, spec->variables);
    if (program && (!text_after(program, "#!") || strstr(program, "sh")))
        read_script(&self, spec->script.data);
    if (!program && spec->argv.count == 3 && text_equal(spec->argv.items[1], "-c")
        && strstr(spec->argv.items[0], "sh"))
        read_script(&self, spec->argv.items[2]);
    else if (!program)
        read_command(&self, spec->argv);
    if (!self.found)
        return 0;
    if (self.is_outside)
        return fail(
            err, ERROR_REFUSED,
            "it reads %s, which lies outside the files that travel. Copy that in, or run "
            "in this very folder with --here. If the job does not need it, give --without %s",
            self.found, text_quote(arena, self.found));

    const char *shown = path_below(scan->start, self.found);
    const char *rules = shown ? ".berthignore" : path_join(arena, scan->root, ".berthignore");
    const char *set = pushed_set_at(arena, scan, self.found);
    const char *as_a_set =
        set ? text_format(arena, " With --data %s, the job has what you pushed of it in $%s.", set,
                          data_variable(arena, set))
            : "";

    return fail(
        err, ERROR_REFUSED,
        "it reads %s, which is left out of its files.%s If it does not need that, give --without "
        "%s. "
        "To send it, run:\n  echo %s >> %s",
        text_or(shown, self.found), as_a_set,
        text_quote(arena, text_or(shown, spec_script_from_start(
                                             arena, &(struct spec){ .script_path = self.found,
                                                                    .start = scan->start }))),
        text_quote(arena, text_format(arena, "!/%s", text_or(shown, self.found))),
        text_quote(arena, rules));
}

static const char *first_few(struct arena *arena, struct texts paths)
{
    const char *named =
        texts_join(arena, (struct texts){ paths.items, MIN(paths.count, MOST_NAMED) }, ", ");

    return paths.count > MOST_NAMED
               ? text_format(arena, "%s and %zu more", named, paths.count - MOST_NAMED)
               : named;
}

/* What the scan left out, less the folders that were pushed as data sets: the user was advised to
 * leave those out, and needs no reminder with each job. */
static struct texts worth_a_note(struct arena *arena, const struct scan *scan)
{
    struct texts paths = { 0 };

    FOR_EACH (path, scan->left_out)
        if (paths.count >= MOST_NAMED
            || !pushed_set_at(arena, scan, path_join(arena, text_or(scan->start, ""), *path)))
            LIST_ADD(arena, paths, *path);
    return paths;
}

int left_out_check(struct arena *arena, const struct spec *spec, const struct scan *scan,
                   struct texts without, struct error *err)
{
    if (refuse_named_links(arena, spec, scan->outside_links, err) < 0
        || (!policy_takes_files(&spec->policy) && refuse_read(arena, spec, scan, without, err) < 0))
        return -1;
    if (scan->outside_links.count > 0)
        log_line("warning: links that lead out of this folder are left out: %s",
                 first_few(arena, scan->outside_links));
    struct texts ignored = worth_a_note(arena, scan);

    if (ignored.count > 0)
        log_line("note: ignored, and so left out: %s", first_few(arena, ignored));
    return 0;
}
