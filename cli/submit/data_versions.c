#include "submit/data_versions.h"

#include "berth/wire/data.h"

/* Whether the server's answer GOT has all that the user ASKED for. */
static bool is_answer_to(struct arena *arena, const char *asked, const char *got)
{
    struct error ignored;
    struct data_reference a, b;

    return parse_data_reference(arena, asked, &a, &ignored) == 0
           && parse_data_reference(arena, got, &b, &ignored) == 0 && text_equal(a.name, b.name)
           && (!a.owner || text_equal(a.owner, b.owner)) && (!a.version || a.version == b.version);
}

int data_versions_choose(struct session *session, const struct draft *draft, struct spec *spec,
                         struct error *err)
{
    struct arena *arena = session->arena;
    struct texts asked = spec->needs.data;
    struct data_references answer;

    if (asked.count == 0 || draft->keeps_data)
        return 0;

    struct call get = { .path = text_format(arena, "/v1/data/references?names=%s",
                                            url_escape(arena, texts_join(arena, asked, ","))),
                        .schema = &data_references_schema,
                        .record = &answer };

    if (session_call(session, &get, err) < 0)
        return -1;
    for (size_t i = 0; i < asked.count; i++)
        if (answer.references.count != asked.count
            || !is_answer_to(arena, asked.items[i], answer.references.items[i]))
            return fail(err, ERROR_UNTRUSTED,
                        "the server gave other data sets than you named. Nothing was sent; tell "
                        "the lab's admin");
    spec->needs.data = answer.references;
    return 0;
}
