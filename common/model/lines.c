#include "berth/model/lines.h"

#include <string.h>

#include "berth/base/limits.h"
#include "berth/base/utf8.h"

static const char *const kind_names[] = { "own",     "harmless",   "home",   "nodelist",
                                          "exclude", "constraint", "nodes",  "tasks",
                                          "cpus",    "gpus",       "memory", NULL };

#define RECORD struct header_line
static const struct schema line_schema =
    STRICT_SCHEMA(ENUM_FIELD(kind, kind_names), FIELD(option), FIELD(value));
#undef RECORD

#define RECORD struct header_lines
const struct schema lines_schema = STRICT_SCHEMA(
    FIELD(scheduler), LIST_FIELD(list, line_schema), RECORD_FIELD(stated, resources_schema),
    RECORD_FIELD(bases, bases_schema), FIELD(most_nodes), FIELD(all_memory), FIELD(gpus_unsaid),
    FIELD(uses_gpus), FIELD(model_by_queue));
#undef RECORD

int lines_check(const struct header_lines *lines, struct error *err)
{
    if (lines->list.count > LIMIT_DIRECTIVES)
        return fail(err, ERROR_TOO_LARGE, "a header can have at most %d options", LIMIT_DIRECTIVES);
    if (lines->most_nodes < 0 || lines->most_nodes > LIMIT_COUNT)
        return fail(err, ERROR_INVALID, "most_nodes must be from 0 to %d", LIMIT_COUNT);
    FOR_EACH (line, lines->list) {
        const char *option = text_or(line->option, ""), *value = text_or(line->value, "");

        if (!text_made_of(option, LETTERS DIGITS "-_.:|! ") || !strchr("-:", *option)
            || strlen(option) > LIMIT_LINE)
            return fail(err, ERROR_INVALID, "'%.80s' is not an option of a scheduler", option);
        if (strlen(value) > LIMIT_DIRECTIVE || !utf8_is_plain(value)
            || (!line->value && line->kind >= LINE_NODELIST
                && (line->kind != LINE_NODES || !text_equal(option, "-n"))))
            return fail(err, ERROR_INVALID,
                        "the value of %.80s must be one line of up to %d bytes of UTF-8", option,
                        LIMIT_DIRECTIVE);
    }
    return 0;
}

const char *line_text(struct arena *arena, const struct header_line *line)
{
    bool is_letter = *line->option == '-' && strlen(line->option) == 2;

    return line->value
               ? text_format(arena, "%s%c%s", line->option, is_letter ? ' ' : '=', line->value)
               : line->option;
}

const char *line_quoted(struct arena *arena, const struct header_line *line)
{
    struct buf value = { .arena = arena };

    if (!line->value || (*line->value && !strpbrk(line->value, " \t\"'\\#")))
        return line_text(arena, line);
    for (const char *c = line->value; *c; c++)
        buf_printf(&value, "%s%c", strchr("\"\\", *c) ? "\\" : "", *c);
    return line_text(arena,
                     &(struct header_line){ .option = line->option,
                                            text_format(arena, "\"%s\"", buf_text(&value)) });
}

bool line_is_in_chunk(const struct header_line *line)
{
    return *line->option == ':';
}

const struct header_line *lines_find(const struct header_lines *lines, const char *option)
{
    const struct header_line *found = NULL;

    FOR_EACH (line, lines->list)
        found = text_equal(line->option, option) ? line : found;
    return found;
}

bool lines_are_outdated(const struct header_lines *lines, enum line_kind kind,
                        const struct resources *asked)
{
    const struct resources *stated = &lines->stated;

    switch (kind) {
    case LINE_NODES:
        return stated->nodes != asked->nodes;
    case LINE_TASKS:
        return stated->tasks != asked->tasks;
    case LINE_CPUS:
        return stated->cpus != asked->cpus;
    case LINE_GPUS:
        return stated->gpus != asked->gpus;
    case LINE_MEMORY:
        return stated->mem_mib != asked->mem_mib;
    default:
        return false;
    }
}

int64_t lines_memory_factor(const struct header_lines *lines, const struct resources *asked)
{
    return lines->bases.memory == PER_NODE ? MAX(1, asked->nodes) : 1;
}

struct texts constraint_features(struct arena *arena, const char *constraint)
{
    struct texts features = text_words(arena, constraint, "&|,[]() ");

    FOR_EACH (feature, features)
        *feature = text_until(arena, *feature, "*");
    return features;
}

bool scheduler_is_pbs(const char *scheduler)
{
    return texts_have(TEXTS("torque", "pbspro"), scheduler);
}

bool line_is_for(const struct header_lines *lines, const struct header_line *line,
                 const char *scheduler)
{
    return text_equal(lines->scheduler, scheduler)
           || (scheduler_is_pbs(lines->scheduler) && scheduler_is_pbs(scheduler)
               && line->kind == LINE_OWN && strchr(line->option, ' '));
}

static bool asks_whole_nodes(const char *word)
{
    const char *place = strstr(word, "place=");

    return place ? strstr(place, "excl") != NULL : text_equal(word, "--exclusive");
}

struct texts options_billed(struct arena *arena, struct texts options)
{
    struct texts words = text_words(arena, texts_join(arena, options, " "), " \t\"'"),
                 billed = { 0 };

    FOR_EACH (word, words) {
        if (asks_whole_nodes(*word))
            texts_add_once(arena, &billed, "--exclusive");
        else if (text_after(*word, "--qos="))
            LIST_ADD(arena, billed,
                     text_format(arena, "--qos=%.256s", text_after(*word, "--qos=")));
        else if (word != words.items && text_equal(word[-1], "--qos"))
            LIST_ADD(arena, billed, text_format(arena, "--qos=%.256s", *word));
    }
    return billed;
}
