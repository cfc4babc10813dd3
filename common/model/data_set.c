#include "berth/model/data_set.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "berth/base/limits.h"
#include "berth/base/utf8.h"

static const char *const supply_names[] = { "ready",   "forbidden", "unlisted", "kept",
                                            "revoked", "failed",    NULL };

#define RECORD struct data_place
const struct schema data_place_schema =
    STRICT_SCHEMA(FIELD(cluster), FIELD(path), FIELD(may_copy), FIELD(as_is), FIELD(signer),
                  FIELD(signature), FIELD(full_path));
#undef RECORD

#define RECORD struct data_version
const struct schema data_version_schema =
    SCHEMA(FIELD(reference), FIELD(only), LIST_FIELD(places, data_place_schema), FIELD(tree),
           FIELD(file), FIELD(bytes), FIELD(signer), FIELD(signature),
           ENUM_FIELD(supply, supply_names), FIELD(problem), FIELD(source), FIELD(fetch));
#undef RECORD

static const char *after_owner(const char *reference)
{
    const char *slash = strchr(reference, '/');

    return slash ? slash + 1 : reference;
}

const char *data_name(struct arena *arena, const char *reference)
{
    return text_until(arena, after_owner(reference), ":");
}

int parse_data_reference(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct data_reference *reference = out;
    const char *colon = strchr(after_owner(text), ':');

    *reference = (struct data_reference){ strchr(text, '/') ? text_until(arena, text, "/") : NULL,
                                          data_name(arena, text) };
    if ((reference->owner && check_name("a data set's owner", reference->owner, err) < 0)
        || check_name("a data set's name", reference->name, err) < 0)
        return -1;
    if (colon && (!read_integer(colon + 1, &reference->version) || reference->version < 1))
        return fail(err, ERROR_INVALID, "'%.80s': a version is a number from 1 on, as in %s:2",
                    text, reference->name);
    return 0;
}

const char *data_reference_text(struct arena *arena, struct data_reference reference)
{
    return text_format(arena, "%s%s%s%s", text_or(reference.owner, ""), reference.owner ? "/" : "",
                       reference.name,
                       reference.version ? text_format(arena, ":%" PRId64, reference.version) : "");
}

int parse_data_references(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct texts words = text_words(arena, text, ", ");
    struct data_reference reference;

    if (words.count == 0 || words.count > LIMIT_NAMES)
        return fail(err, ERROR_INVALID, "give from 1 to %d data sets, with commas between",
                    LIMIT_NAMES);
    FOR_EACH (word, words) {
        if (parse_data_reference(arena, *word, &reference, err) < 0)
            return -1;
        texts_add_once(arena, out, data_reference_text(arena, reference));
    }
    return 0;
}

const char *data_variable(struct arena *arena, const char *reference)
{
    char *variable = (char *)text_format(arena, "BERTH_DATA_%s", data_name(arena, reference));

    for (char *c = variable; *c; c++)
        *c = (char)(isalnum((unsigned char)*c) ? toupper((unsigned char)*c) : '_');
    return variable;
}

bool data_is_version(const char *reference)
{
    return strchr(reference, ':');
}

struct texts data_versions_among(struct arena *arena, struct texts references)
{
    struct texts versions = { 0 };

    FOR_EACH (reference, references)
        if (data_is_version(*reference))
            LIST_ADD(arena, versions, *reference);
    return versions;
}

static int check_references(struct arena *arena, struct texts references, struct error *err)
{
    struct texts variables = { 0 };

    if (references.count > LIMIT_NAMES)
        return fail(err, ERROR_INVALID, "a data set can be given at most %d times", LIMIT_NAMES);
    FOR_EACH (reference, references) {
        if (parse_data_reference(arena, *reference, &(struct data_reference){ 0 }, err) < 0)
            return -1;

        const char *variable = data_variable(arena, *reference);

        if (texts_have(variables, variable))
            return fail(err, ERROR_INVALID,
                        "two of its data sets would both set $%s; leave one out, or push it under "
                        "another name",
                        variable);
        LIST_ADD(arena, variables, variable);
    }
    return 0;
}

int data_references_check(struct texts references, struct error *err)
{
    struct arena arena = { 0 };
    int result = check_references(&arena, references, err);

    arena_free(&arena);
    return result;
}

int data_place_check(const struct data_place *place, struct error *err)
{
    const char *path = text_or(place->path, "");

    if (check_name("a cluster", place->cluster, err) < 0)
        return -1;
    if ((*path != '/' && !text_after(path, "~/")) || strlen(path) > LIMIT_LINE
        || !utf8_is_plain(path))
        return fail(err, ERROR_INVALID,
                    "a data set's path must start with / or ~/, and be one line of up to %d bytes",
                    LIMIT_LINE);
    return 0;
}

const struct data_place *data_place_on(struct data_places places, const char *cluster)
{
    FOR_EACH (place, places)
        if (text_equal(place->cluster, cluster))
            return place;
    return NULL;
}

const char *data_why_no_copy(struct arena *arena, const struct data_version *version,
                             const char *cluster)
{
    const char *name = version->reference, *source = version->source;
    struct texts clusters = { 0 };

    if (version->only.count > 0 && !texts_have(version->only, cluster))
        return text_format(arena, "the data set %s may go only to %s", name,
                           texts_join(arena, version->only, ", "));
    switch (version->supply) {
    case SUPPLY_FORBIDDEN:
        FOR_EACH (place, version->places)
            LIST_ADD(arena, clusters, place->cluster);
        return text_format(arena,
                           "the data set %s stays on %s, unless its owner adds it with --copy",
                           name, texts_join(arena, clusters, ", "));
    case SUPPLY_UNLISTED:
        return text_format(arena, "the agent on %s is still reading the data set %s", source, name);
    case SUPPLY_KEPT:
        return text_format(arena, "the data set %s is on %s, which lets none leave (`export: no`)",
                           name, source);
    case SUPPLY_REVOKED:
        return text_format(arena,
                           "the agent on %s that listed the data set %s no longer serves its "
                           "owner, who can add it again",
                           source, name);
    case SUPPLY_FAILED:
        return text_format(arena,
                           "the agent on %s cannot send the data set %s: %s; its owner can add it "
                           "again",
                           source, name, version->problem);
    default:
        return NULL;
    }
}

/* Only the last part of a statement could contain a line feed, so different data never give the
 * same statement. */

const char *data_push_statement(struct arena *arena, const char *reference, const char *tree,
                                const char *file)
{
    return text_format(arena, "berth data push 1\n%s\n%s\n%s\n", reference, tree,
                       text_or(file, ""));
}

/* Later versions keep a place, so its statement has no version. */
const char *data_place_statement(struct arena *arena, const char *reference,
                                 const struct data_place *place)
{
    return text_format(arena, "berth data add 1\n%s\n%s\n%d %d\n%s\n",
                       text_until(arena, reference, ":"), text_lower(arena, place->cluster),
                       place->may_copy, place->as_is, place->path);
}
