/* The script's statements are read in order, up to its first `exit`. A command that is sure to run,
 * and whose arguments are literal, adds a test to the probe: `module load`, `conda activate`, `cd`
 * and `source`. Any other command is only remembered, since it may make a file or change what later
 * commands find. The tests that such a command could affect are left out. */
#include "preflight/probe.h"

#include <string.h>

#include "berth/os/file.h"
#include "preflight/shell_lines.h"

struct probe_state {
    struct arena *arena;
    struct buf probe;
    struct buf other_commands; /* the commands so far that might have made a file or folder */
    bool ran_program; /* a program has run, and may have made files that it does not name */
    bool uses_srun;
    bool stops_on_errors; /* after `set -e` */
    bool must_succeed;    /* the script ends if the command that is being read fails */

    /* Set once the script has changed its folder, its modules or its conda in a way that we cannot
     * follow. The checks that depend on that are then skipped. */
    bool folder_unknown, modules_unknown, conda_unknown;
};

/* Adds a line to the probe that reports PHRASE as missing if the shell command TEST fails. */
static void probe_require(struct buf *probe, const char *test, bool is_fatal, const char *phrase)
{
    buf_printf(probe, "{ %s; } >/dev/null 2>&1 || echo %s\n", test,
               text_quote(probe->arena, text_format(probe->arena, PROBE_MARK "%c%s",
                                                    is_fatal ? PROBE_FATAL : '?', phrase)));
}

static const char *unquoted(struct arena *arena, const char *word)
{
    size_t length = strlen(word);

    return length > 1 && strchr("'\"", *word) && word[length - 1] == *word
               ? arena_copy(arena, word + 1, length - 2)
               : word;
}

/* WORD as a literal for the probe, or NULL if its value is known only when the job runs. */
static const char *literal(struct arena *arena, const char *word)
{
    const char *text = unquoted(arena, word);
    const char *in_home = text_or(
        text_after(text, "~/"), text_or(text_after(text, "$HOME/"), text_after(text, "${HOME}/")));

    if (!text_made_of(text_or(in_home, text), LETTERS DIGITS "_-.+@/:,="))
        return NULL;
    return in_home ? text_format(arena, "~/%s", in_home) : text;
}

static bool may_be_made(const struct probe_state *state, const char *path)
{
    struct texts parts = text_words(state->arena, path, "/");
    struct texts on_the_node = TEXTS("tmp", "dev", "local", "lscratch", "localscratch", "var");
    bool is_relative = !strchr("/~", *path);

    if (parts.count == 0
        || (is_relative ? state->folder_unknown || state->ran_program
                        : texts_have(on_the_node, parts.items[0])))
        return true;
    for (size_t i = *path == '/' ? MIN(2, parts.count - 1) : 0; i < parts.count;
         i++) /* starts after "/home/ada" */
        if (!texts_have(TEXTS("~", ".", "..", "bin"), parts.items[i])
            && strstr(buf_text(&state->other_commands), parts.items[i]))
            return true;
    return false;
}

static void check_modules(struct probe_state *state, struct texts words)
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
        state->modules_unknown |= !literal(state->arena, *word);
    if (state->modules_unknown)
        return;
    if (changes) /* the probe repeats it, since it changes what later lines find */
        buf_printf(&state->probe, "%s >/dev/null 2>&1\n", texts_join(state->arena, words, " "));
    if (!loads
        && (!is_short || changes
            || texts_have(TEXTS("list", "av", "avail", "spider", "show", "save", "whatis", "help",
                                "keyword", "overview", "ov", "update", "refresh", "try-load"),
                          verb)))
        return;
    for (at += loads; at < words.count; at++) {
        const char *name = literal(state->arena, words.items[at]);

        if (*name != '-')
            probe_require(&state->probe, text_format(state->arena, "module load %s", name),
                          state->must_succeed, text_format(state->arena, "the module %s", name));
    }
}

static void check_conda(struct probe_state *state, const char *word)
{
    const char *name = literal(state->arena, word);

    if (!name || *name == '-' || state->modules_unknown || state->conda_unknown
        || strstr(buf_text(&state->other_commands), path_base(name)))
        return;
    const char *test = strchr(name, '/')
                           ? text_format(state->arena, "[ -d %s ]", name)
                           : text_format(state->arena,
                                         "[ -d ~/.conda/envs/%s ] || { conda env list; mamba env "
                                         "list; micromamba env list; }"
                                         " | awk '{ print $1 }' | grep -qxF %s",
                                         name, name);

    probe_require(&state->probe, test, state->must_succeed,
                  text_format(state->arena, "the conda environment %s", name));
}

static void check_folder(struct probe_state *state, const char *word)
{
    const char *path = literal(state->arena, word);

    if (strstr(word, "PBS_O_WORKDIR") || strstr(word, "SLURM_SUBMIT_DIR")) {
        state->folder_unknown = strchr(word, '/') != NULL;
        buf_printf(&state->probe, "cd \"$work\"\n");
    } else if (!path || *path == '-' || may_be_made(state, path)) {
        state->folder_unknown = true;
    } else {
        state->folder_unknown = false;
        probe_require(&state->probe, text_format(state->arena, "cd %s", path), true,
                      text_format(state->arena, "the folder %s", path));
    }
}

/* Whether PATH is a file that defines `module` or `conda`. A relative path never is: nothing from
 * the job's own folder may run on the login node. */
static bool sets_up_tools(const char *path)
{
    const char *name = path_base(path);
    bool is_known =
        strstr(path, "/profile.d/")
            ? strstr(name, "lmod") || texts_have(TEXTS("conda.sh", "mamba.sh", "modules.sh"), name)
            : strstr(path, "/init/") && texts_have(TEXTS("bash", "sh", "profile"), name);

    return is_known && strchr("/~", *path);
}

static void check_source(struct probe_state *state, struct texts words)
{
    struct arena *arena = state->arena;
    const char *path = literal(arena, words.items[1]);
    bool is_login_file =
        texts_have(TEXTS("/etc/profile", "~/.bashrc", "~/.bash_profile", "~/.profile"), path);
    bool activates = path && text_equal(path_base(path), "activate"),
         sets_up = path && sets_up_tools(path);

    if (path && !text_equal(path, "activate") && !is_login_file && !may_be_made(state, path))
        probe_require(&state->probe, text_format(arena, "[ -r %s ] || command -v %s", path, path),
                      state->must_succeed, text_format(arena, "the file %s", path));
    if (sets_up || is_login_file)
        buf_printf(&state->probe, ". %s >/dev/null 2>&1\n", path);
    if (text_equal(path, "activate") && words.count > 2)
        check_conda(state, words.items[2]);
    state->modules_unknown |= !activates && !sets_up && !is_login_file; /* it may set MODULEPATH */
}

static void read_set_options(struct probe_state *state, struct texts words)
{
    FOR_EACH (word, words) {
        if (strchr("-+", **word) && text_made_of(*word + 1, LETTERS) && strchr(*word, 'e'))
            state->stops_on_errors = **word == '-';
        else if (text_equal(*word, "errexit"))
            state->stops_on_errors = *word[-1] == '-';
    }
}

static void note_other_command(struct probe_state *state, struct texts words, const char *name)
{
    struct texts harmless = TEXTS("", "export", "unset", "set", "echo", "printf", "date",
                                  "hostname", "pwd", "ulimit", "umask", "mkdir", "nvidia-smi");
    const char *line = texts_join(state->arena, words, " ");

    if (text_equal(name, "set"))
        read_set_options(state, words);
    state->uses_srun |= text_equal(name, "srun");
    state->ran_program |= !texts_have(harmless, name);
    state->modules_unknown |= strstr(line, "MODULEPATH") != NULL;
    state->conda_unknown |= strstr(line, "CONDA_") || strstr(line, "MAMBA_")
                            || (strstr(line, "PATH=") && strstr(line, "/bin"))
                            || (text_equal(name, "eval") && strchr(line, '/'));
    if (!text_equal(name, "echo") || strchr(line, '>'))
        buf_printf(&state->other_commands, "%s\n", line);
}

/* The command without assignments, `time` or `exec` before its name, and up to its first
 * redirection or pipe. */
static struct texts bare_command(struct texts words)
{
    while (words.count > 0
           && (strchr(words.items[0], '=') || texts_have(TEXTS("time", "exec"), words.items[0]))) {
        words.items++;
        words.count--;
    }
    for (size_t i = 0; i < words.count; i++)
        if (strpbrk(words.items[i], "<>|&"))
            words.count = i;
    return words;
}

static void check_command(struct probe_state *state, struct texts whole)
{
    struct texts words = bare_command(whole);
    const char *name = words.count > 0 ? words.items[0] : "";

    if (words.count > 0 && texts_have(TEXTS("module", "ml"), name))
        check_modules(state, words);
    else if (words.count > 2 && texts_have(TEXTS("conda", "mamba", "micromamba"), name)
             && text_equal(words.items[1], "activate"))
        check_conda(state, words.items[2]);
    else if (text_equal(name, "cd"))
        check_folder(state, words.count > 1 ? words.items[1] : "$HOME");
    else if (words.count > 1 && texts_have(TEXTS("source", "."), name))
        check_source(state, words);
    else
        note_other_command(state, whole, name);
}

/* A command that may not run is not checked, but may still change what later lines find. */
static void skip_command(struct probe_state *state, struct texts words)
{
    state->ran_program = true;
    state->modules_unknown |= texts_have(words, "module") || texts_have(words, "ml")
                              || texts_have(words, "source") || texts_have(words, ".");
    buf_printf(&state->other_commands, "%s\n", texts_join(state->arena, words, " "));
}

static bool stops_on_failure(struct texts words, size_t at)
{
    return words.count > at + 1 && text_equal(words.items[at + 1], "exit");
}

/* In "a && b" both commands are checked, unless a is a test. In "a || exit", a is checked. With any
 * other fallback after "||", nothing is. */
static void check_statement(struct probe_state *state, struct texts words, bool is_sure)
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
        state->must_succeed =
            texts_have(words, "||") || (state->stops_on_errors && at == words.count);
        (is_sure ? check_command : skip_command)(state, command);
    }
}

const char *probe_write(struct arena *arena, const char *script, bool *uses_srun)
{
    struct probe_state state = { arena, { .arena = arena }, { .arena = arena } };
    struct statements statements = shell_statements(arena, script);

    FOR_EACH (statement, statements) {
        if (!statement->is_nested && text_equal(statement->words.items[0], "exit"))
            break;
        check_statement(&state, statement->words, !statement->is_nested);
    }
    *uses_srun = state.uses_srun;
    return strstr(buf_text(&state.probe), PROBE_MARK) ? buf_text(&state.probe) : "";
}
