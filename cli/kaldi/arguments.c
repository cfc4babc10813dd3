#include "kaldi/arguments.h"

#include <string.h>

#include "berth/base/limits.h"
#include "berth/base/units.h"

#define WHITESPACE BLANKS "\f\v"

const char *replace_all(struct arena *arena, const char *text, const char *part, const char *by)
{
    struct bytes replaced = bytes_of(text);

    bytes_replace(arena, &replaced, part, by);
    return replaced.data;
}

struct kaldi_option *kaldi_option_named(struct kaldi_options options, const char *name)
{
    FOR_EACH (option, options)
        if (text_equal(option->name, name))
            return option;
    return NULL;
}

int64_t kaldi_task_count(const struct kaldi_call *call)
{
    return call->range.last - call->range.first + 1;
}

const char *kaldi_log_of(struct arena *arena, const struct kaldi_call *call, const char *index)
{
    return call->range.name ? replace_all(arena, call->log, call->range.name, index) : call->log;
}

static const char *take(struct texts *words)
{
    if (words->count == 0)
        return "";
    words->count--;
    return *words->items++;
}

static void set_option(struct arena *arena, struct kaldi_call *call, const char *name,
                       const char *value)
{
    struct kaldi_option *earlier = kaldi_option_named(call->options, name);

    if (earlier)
        earlier->value = value;
    else
        LIST_ADD(arena, call->options, { name, value });
}

static int take_option(struct arena *arena, struct texts *words, struct kaldi_call *call,
                       struct error *err)
{
    const char *flag = take(words), *name = text_after(flag, "--");

    if (text_equal(flag, "-V")) {
        LIST_ADD(arena, call->passed, flag);
        return 0;
    }
    const char *value = take(words);

    if (name && strchr(name, '='))
        return fail(err, ERROR_USAGE,
                    "Command line option %.80s not described; an option is two words, as in "
                    "--mem 2G",
                    name);
    if (text_after(value, "--"))
        LIST_ADD(arena, call->warnings,
                 text_format(arena, "WARNING: suspicious argument '%s' to %s; starts with '-'",
                             value, flag));
    if (name)
        set_option(arena, call, replace_all(arena, name, "-", "_"), value);
    else
        texts_add_all(arena, &call->passed, TEXTS(flag, value));
    if (text_equal(flag, "-pe")) {
        LIST_ADD(arena, call->passed, take(words));
        read_integer(text_until(arena, *LIST_LAST(call->passed), "-"), &call->threads);
    }
    return 0;
}

static bool is_range(struct arena *arena, const char *word)
{
    const char *name = text_until(arena, word, "=");
    const char *numbers = text_or(text_after(word + strlen(name), "="), "");
    const char *colon = strchr(numbers, ':');

    return text_made_of(name, LETTERS DIGITS "_")
           && text_made_of(text_until(arena, numbers, ":"), DIGITS)
           && (!colon || text_made_of(colon + 1, DIGITS));
}

static int read_task_range(struct arena *arena, const char *word, struct kaldi_range *range,
                           struct error *err)
{
    struct texts parts = text_words(arena, word, "=:");

    range->name = parts.items[0];
    if (!read_integer(parts.items[1], &range->first)
        || !read_integer(*LIST_LAST(parts), &range->last) || range->last > LIMIT_COUNT)
        return fail(err, ERROR_USAGE, "invalid job range %.80s, an index can be at most %d", word,
                    LIMIT_COUNT);
    if (range->first > range->last)
        return fail(err, ERROR_USAGE, "invalid job range %.80s, it ends before it starts", word);
    if (range->first == 0 && strchr(word, ':'))
        return fail(err, ERROR_USAGE, "invalid job range %.80s, start must be strictly positive",
                    word);
    return 0;
}

/* Quotes words exactly as Kaldi's scripts do, since Kaldi's recipes depend on it: a word without
 * blanks stays live shell syntax, and "$x y" is put in double quotes, so $x still expands. */
static const char *join_command(struct arena *arena, struct texts words)
{
    struct buf line = { .arena = arena };

    FOR_EACH (word, words) {
        bool is_bare = **word && !strpbrk(*word, WHITESPACE);
        const char *quote = is_bare ? "" : strchr(*word, '"') ? "'" : "\"";

        buf_printf(&line, "%s%s%s ", quote, *word, quote);
    }
    return buf_text(&line);
}

int kaldi_call_read(struct arena *arena, enum launcher launcher, struct texts words,
                    struct kaldi_call *call, struct error *err)
{
    *call = (struct kaldi_call){ launcher, .threads = 1 };
    while (words.count >= 2 && (*words.items[0] == '-' || is_range(arena, words.items[0])))
        if ((*words.items[0] == '-' ? take_option(arena, &words, call, err)
                                    : read_task_range(arena, take(&words), &call->range, err))
            < 0)
            return -1;
    if (words.count < 2 || !*words.items[0])
        return fail(err, ERROR_INVALID,
                    "it needs a log file and a command; see `berth kaldi --help`\n"
                    "Usage: [options] [JOB=1:n] log-file command-line arguments...");
    call->log = take(&words);
    call->command = join_command(arena, words);
    if (strchr(text_or(strchr(call->log, '='), ""), ':'))
        LIST_ADD(arena, call->warnings,
                 text_format(arena, "Warning: suspicious first argument: %s", call->log));
    if (kaldi_task_count(call) > 1 && !strstr(call->log, call->range.name))
        return fail(err, ERROR_INVALID,
                    "you are trying to run a parallel job but you are putting the output into just "
                    "one log file (%s); put %s in its name",
                    call->log, call->range.name);
    return 0;
}
