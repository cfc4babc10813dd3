#include "attempt/probe.h"

#include <string.h>

#include "berth/file.h"

#define MOST_COMMANDS 500

struct prober {
    struct arena *arena;
    struct buf probe;
    struct buf others; /* the commands so far that might have made something */
    bool unpacks;      /* one of them makes files without naming them */
    bool lost_folder, lost_modules, uses_srun;
};

void probe_require(struct buf *probe, const char *test, const char *phrase)
{
    buf_printf(probe, "{ %s; } >/dev/null 2>&1 || echo %s\n", test,
               text_quote(probe->arena, text_format(probe->arena, PROBE_MARK "%s", phrase)));
}

static const char *unquoted(struct arena *arena, const char *word)
{
    size_t length = strlen(word);

    return length > 1 && strchr("'\"", *word) && word[length - 1] == *word
               ? arena_copy(arena, word + 1, length - 2)
               : word;
}

/* WORD for the probe, or NULL if only the job could tell what it is. */
static const char *literal(struct arena *arena, const char *word)
{
    const char *text = unquoted(arena, word);
    const char *in_home = text_or(
        text_after(text, "~/"), text_or(text_after(text, "$HOME/"), text_after(text, "${HOME}/")));

    if (!text_made_of(text_or(in_home, text), LETTERS DIGITS "_-.+@/:,="))
        return NULL;
    return in_home ? text_format(arena, "~/%s", in_home) : text;
}

static bool may_be_made(const struct prober *prober, const char *path)
{
    struct texts parts = text_words(prober->arena, path, "/");
    struct texts on_the_node = TEXTS("tmp", "dev", "local", "lscratch", "localscratch", "var");
    bool is_relative = !strchr("/~", *path);

    if (parts.count == 0
        || (is_relative ? prober->lost_folder || prober->unpacks
                        : texts_have(on_the_node, parts.items[0])))
        return true;
    for (size_t i = *path == '/' ? MIN(2, parts.count - 1) : 0; i < parts.count;
         i++) /* not "/home/ada" */
        if (!texts_have(TEXTS("~", ".", "..", "bin"), parts.items[i])
            && strstr(buf_text(&prober->others), parts.items[i]))
            return true;
    return false;
}

static void check_modules(struct prober *prober, struct texts words)
{
    bool is_short = text_equal(words.items[0], "ml");
    struct texts verbs =
        TEXTS("purge", "use", "unuse", "unload", "rm", "swap", "switch", "reset", "restore");
    size_t at = 1;

    while (at < words.count && text_after(words.items[at], "--"))
        at++;
    const char *verb = at < words.count ? words.items[at] : "list";
    bool loads = texts_have(TEXTS("load", "add"), verb), changes = texts_have(verbs, verb);

    FOR_EACH (word, words)
        prober->lost_modules |= !literal(prober->arena, *word);
    if (prober->lost_modules)
        return;
    if (changes) /* it decides what the later lines can find */
        buf_printf(&prober->probe, "%s >/dev/null 2>&1\n", texts_join(prober->arena, words, " "));
    if (!loads
        && (!is_short || changes
            || texts_have(TEXTS("list", "av", "avail", "spider", "show", "save"), verb)))
        return;
    for (at += loads; at < words.count; at++) {
        const char *name = literal(prober->arena, words.items[at]);

        if (*name != '-')
            probe_require(&prober->probe, text_format(prober->arena, "module load %s", name),
                          text_format(prober->arena, "the module %s", name));
    }
}

static void check_conda(struct prober *prober, const char *word)
{
    const char *name = literal(prober->arena, word);

    if (!name || *name == '-' || prober->lost_modules
        || strstr(buf_text(&prober->others), path_base(name)))
        return;
    const char *test = strchr(name, '/')
                           ? text_format(prober->arena, "[ -d %s ]", name)
                           : text_format(prober->arena,
                                         "[ -d ~/.conda/envs/%s ] || { conda env list; mamba env "
                                         "list; micromamba env list; }"
                                         " | awk '{ print $1 }' | grep -qxF %s",
                                         name, name);

    probe_require(&prober->probe, test,
                  text_format(prober->arena, "the conda environment %s", name));
}

static void check_folder(struct prober *prober, const char *word)
{
    const char *path = literal(prober->arena, word);

    if (strstr(word, "PBS_O_WORKDIR") || strstr(word, "SLURM_SUBMIT_DIR")) {
        prober->lost_folder = strchr(word, '/') != NULL;
        buf_printf(&prober->probe, "cd \"$work\"\n");
    } else if (!path || *path == '-' || may_be_made(prober, path)) {
        prober->lost_folder = true;
    } else {
        prober->lost_folder = false;
        probe_require(&prober->probe, text_format(prober->arena, "cd %s", path),
                      text_format(prober->arena, "the folder %s", path));
    }
}

static void check_source(struct prober *prober, struct texts words)
{
    struct arena *arena = prober->arena;
    const char *path = literal(arena, words.items[1]);
    bool activates = path && text_equal(path_base(path), "activate");
    bool sets_up = path
                   && (strstr(path, "/profile.d/") || strstr(path, "/init/")
                       || texts_have(TEXTS("/etc/profile", "~/.bashrc", "~/.bash_profile"), path));

    if (path && !text_equal(path, "activate") && !may_be_made(prober, path))
        probe_require(&prober->probe, text_format(arena, "[ -r %s ] || command -v %s", path, path),
                      text_format(arena, "the file %s", path));
    if (sets_up)
        buf_printf(&prober->probe, ". %s >/dev/null 2>&1\n", path);
    if (text_equal(path, "activate") && words.count > 2)
        check_conda(prober, words.items[2]);
    prober->lost_modules |= !activates && !sets_up; /* it may bring modules or a conda of its own */
}

static void check_command(struct prober *prober, struct texts words)
{
    const char *name = words.items[0];

    if (texts_have(TEXTS("module", "ml"), name)) {
        check_modules(prober, words);
    } else if (texts_have(TEXTS("conda", "mamba", "micromamba"), name) && words.count > 2
               && text_equal(words.items[1], "activate")) {
        check_conda(prober, words.items[2]);
    } else if (text_equal(name, "cd")) {
        check_folder(prober, words.count > 1 ? words.items[1] : "$HOME");
    } else if (texts_have(TEXTS("source", "."), name) && words.count > 1) {
        check_source(prober, words);
    } else if (!text_equal(name, "echo") || texts_have(words, ">")) {
        const char *line = texts_join(prober->arena, words, " ");

        prober->uses_srun |= text_equal(
            words.items[words.count > 1 && texts_have(TEXTS("time", "exec"), name)], "srun");
        prober->unpacks |=
            texts_have(TEXTS("tar", "unzip", "git", "cp", "rsync", "make", "uv", "pushd"), name);
        prober->lost_modules |= strstr(line, "MODULEPATH") || strstr(line, "CONDA_")
                                || strstr(line, "conda/bin")
                                || (text_equal(name, "eval") && strchr(line, '/'));
        buf_printf(&prober->others, "%s\n", line);
    }
}

/* Without the comment. */
static struct texts words_of(struct arena *arena, const char *text)
{
    struct texts words = text_words(arena, text, BLANKS);

    for (size_t i = 0; i < words.count; i++)
        if (*words.items[i] == '#')
            words.count = i;
    return words;
}

/* How a command changes the depth of if, for, while, case and braces. */
static int nesting_of(struct texts words)
{
    int change = 0;

    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        bool leads = i == 0 || texts_have(TEXTS("then", "do", "else", "|"), words.items[i - 1]);

        change += (leads && texts_have(TEXTS("if", "for", "while", "until", "case"), word))
                  || text_equal(word, "{") || strstr(word, "(){");
        change -= (leads && texts_have(TEXTS("fi", "done", "esac"), word)) || text_equal(word, "}");
    }
    return change;
}

/* What is not sure to run is not checked, but may still change what later lines find. */
static void pass_over(struct prober *prober, struct texts words)
{
    prober->lost_folder |= texts_have(words, "cd");
    prober->lost_modules |= texts_have(words, "module") || texts_have(words, "ml")
                            || texts_have(words, "source") || texts_have(words, ".");
    buf_printf(&prober->others, "%s\n", texts_join(prober->arena, words, " "));
}

static bool stops_on_failure(struct texts words, size_t at)
{
    return words.count > at + 1 && text_equal(words.items[at + 1], "exit");
}

/* "a && b" needs both, unless a is a test. "a || exit" needs a; any other fallback, nothing. */
static void check_chain(struct prober *prober, struct texts words, bool is_sure)
{
    size_t start = 0;

    for (size_t at = 0; at < words.count; at++)
        is_sure &= !text_equal(words.items[at], "||") || stops_on_failure(words, at);
    for (size_t at = 0; at <= words.count; at++) {
        if (at < words.count && !texts_have(TEXTS("&&", "||"), words.items[at]))
            continue;
        struct texts command = { .items = words.items + start, .count = at - start };

        start = at + 1;
        if (command.count == 0)
            continue;
        is_sure &=
            !texts_have(TEXTS("[", "[[", "test", "command", "which", "type"), command.items[0])
            && *command.items[0] != '(';
        (is_sure ? check_command : pass_over)(prober, command);
    }
}

const char *probe_write(struct arena *arena, const char *script, bool *uses_srun)
{
    struct prober prober = { arena, { .arena = arena }, { .arena = arena } };
    struct texts lines = text_words(arena, script, "\n");
    const char *here_document = NULL, *continued = "";
    int depth = 0;

    for (size_t i = 0, commands = 0; i < lines.count && commands < MOST_COMMANDS; i++) {
        const char *line = texts_join(arena, words_of(arena, lines.items[i]), " ");
        size_t length = strlen(line);

        if (here_document || length == 0) {
            here_document = text_equal(line, here_document) ? NULL : here_document;
            continue;
        }
        commands++;
        line =
            text_format(arena, "%s%.*s", continued, (int)length - (line[length - 1] == '\\'), line);
        continued = strlen(line) - strlen(continued) < length ? line : "";
        if (*continued)
            continue;
        const char *arrows = strstr(line, "<<");
        struct texts chains = text_words(arena, line, ";");

        if (arrows && arrows[2] != '<')
            here_document = text_until(arena, arrows + strspn(arrows, "<- '\"\\"), " '\";|");
        FOR_EACH (chain, chains) {
            struct texts words = text_words(arena, *chain, BLANKS);
            int change = nesting_of(words);

            check_chain(&prober, words, depth == 0 && change == 0);
            depth = MAX(0, depth + change);
        }
    }
    *uses_srun = prober.uses_srun;
    return strstr(buf_text(&prober.probe), PROBE_MARK) ? buf_text(&prober.probe) : "";
}
