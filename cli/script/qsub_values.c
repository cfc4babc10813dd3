#include "script/qsub_values.h"

#include <string.h>

#include "berth/base/limits.h"
#include "script/values.h"

#define WORD_BYTES 8

int parse_qsub_size(struct arena *arena, const char *text, void *out, struct error *err)
{
    static const char prefixes[] = "kmgtp";
    const char *unit = text_lower(arena, text + strspn(text, DIGITS));
    const char *prefix = *unit ? strchr(prefixes, *unit) : NULL;
    int64_t number, scale = prefix ? KIB << (10 * (prefix - prefixes)) : 1;

    unit += prefix != NULL;
    if (*unit == '.')
        return fail(err, ERROR_INVALID,
                    "qsub takes no fractions as in '%s'; use a smaller unit, such as 1500mb", text);
    if (!read_integer(arena_copy(arena, text, strspn(text, DIGITS)), &number)
        || !texts_have(TEXTS("", "b", "w"), unit))
        return fail(err, ERROR_INVALID, "'%s' is not a size such as 500mb or 40gb", text);
    scale *= *unit == 'w' ? WORD_BYTES : 1;
    if (number > LIMIT_MEM_MIB * MIB / scale)
        return fail(err, ERROR_INVALID, "'%s' is more memory than any cluster has", text);
    *(int64_t *)out = DIVIDE_UP(number * scale, MIB);
    return 0;
}

/* "[[HOURS:]MINUTES:]SECONDS[.FRACTION]". TORQUE also takes days in front. */
int parse_walltime(struct arena *arena, const char *text, void *out, struct error *err)
{
    static const int64_t units[] = { 1, 60, 3600, 86400 };
    struct qsub_job *job = out;
    struct texts parts = text_split(arena, text_until(arena, text, "."), ':');
    const char *fraction = text_or(text_after(text + strcspn(text, "."), "."), "0");
    bool valid = parts.count <= COUNT(units) - job->is_pro && text_made_of(fraction, DIGITS);
    int64_t seconds = *fraction >= '5', number = 0;

    for (size_t i = 0; valid && i < parts.count; i++) {
        valid = read_integer(parts.items[parts.count - 1 - i], &number);
        seconds += valid ? MIN(number, LIMIT_TIME_S + 1) * units[i] : 0;
    }
    if (!valid)
        return fail(err, ERROR_INVALID, "'%s' is not hours:minutes:seconds, such as 36:00:00",
                    text);
    if (seconds > LIMIT_TIME_S)
        return fail(err, ERROR_INVALID, "'%s' is more than a year", text);
    job->request.time_s = seconds;
    return 0;
}

int parse_torque_array(struct arena *arena, const char *text, void *out, struct error *err)
{
    if (strchr(text, ':'))
        return fail(err, ERROR_INVALID, "TORQUE takes no step as in '%s'; list the indices", text);
    return parse_array(arena, text, out, err);
}

int parse_pro_array(struct arena *arena, const char *text, void *out, struct error *err)
{
    int64_t first, last, step;

    if (!read_range(arena, text_until(arena, text, "%"), &first, &last, &step) || first == last)
        return fail(err, ERROR_INVALID, "'%s' is not one rising range such as 1-100 or 0-20:5",
                    text);
    return parse_array(arena, text, out, err);
}

int parse_qsub_name(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct qsub_job *job = out;

    if (strpbrk(text, BLANKS))
        return fail(err, ERROR_INVALID, "qsub takes no spaces in a name such as '%s'", text);
    if (job->is_pro && !text_made_of(text, LETTERS DIGITS "+-._"))
        return fail(err, ERROR_INVALID,
                    "PBS Pro takes only letters, digits and + - . _ in a name, not '%s'", text);
    return parse_text(arena, text, &job->request.name, err);
}

static const struct {
    const char *qsub, *sbatch;
} placeholders[] = {
    { "%", "%%" },
    { "^array_index^", "%a" },
    { "$PBS_ARRAYID", "%a" },
    { "${PBS_ARRAYID}", "%a" },
    { "$PBS_ARRAY_INDEX", "%a" },
    { "${PBS_ARRAY_INDEX}", "%a" },
    { "$PBS_JOBID", "%j" },
    { "${PBS_JOBID}", "%j" },
    { "$PBS_JOBNAME", "%x" },
    { "${PBS_JOBNAME}", "%x" },
    { "$PBS_O_WORKDIR", "." },
    { "${PBS_O_WORKDIR}", "." },
    { "$USER", "%u" },
    { "${USER}", "%u" },
};

int parse_qsub_path(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct buf pattern = { .arena = arena };

    for (text = text_or(text_after(text + strcspn(text, ":/"), ":"), text); *text;) {
        const char *rest = NULL, *put = NULL;

        for (size_t i = 0; i < COUNT(placeholders) && !rest; i++) {
            rest = text_after(text, placeholders[i].qsub);
            put = placeholders[i].sbatch;
        }
        buf_add(&pattern, rest ? put : text, rest ? strlen(put) : 1);
        text = rest ? rest : text + 1;
    }
    return parse_text_or_null(arena, buf_text(&pattern), out, err);
}

int parse_shell(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct texts shells = text_words(arena, text, ",");

    FOR_EACH (shell, shells)
        if (!strchr(*shell, '@'))
            text = *shell;
    return parse_text(arena, text_until(arena, text, "@"), out, err);
}

int parse_join(struct arena *arena, const char *text, void *out, struct error *err)
{
    if (!texts_have(TEXTS("oe", "eo", "n"), text_lower(arena, text)))
        return fail(err, ERROR_INVALID, "'%s' is not oe, eo or n", text);
    return parse_text(arena, text_lower(arena, text), out, err);
}

int parse_wd(struct arena *arena, const char *text, void *out, struct error *err)
{
    bool stays;

    parse_switch(arena, text, &stays, err);
    return stays ? parse_folder(arena, ".", out, err) : 0;
}

int parse_arguments(struct arena *arena, const char *text, void *out, struct error *err)
{
    *(struct texts *)out = text_words(arena, text, BLANKS);
    return 0;
}

int refuse_interactive(struct arena *arena, const char *text, void *out, struct error *err)
{
    return fail(err, ERROR_INVALID, "it asks for a terminal; use `berth shell`");
}
