#include "support.h"

struct part {
    int64_t size;
};

struct sample {
    const char *text;
    struct texts texts;
    bool flag;
    int64_t number, maybe, amount, at;
    struct bytes bytes;
    enum {
        RED,
        GREEN
    } colour;
    struct part part;
    struct {
        LIST_OF(struct part);
    } parts;
};

static const char *const colours[] = { "red", "green", NULL };

#define RECORD struct part
static const struct schema part_schema = SCHEMA(FIELD(size));
#undef RECORD

#define RECORD struct sample
static const struct schema lenient =
    SCHEMA(FIELD(text), FIELD(texts), FIELD(flag), FIELD(number), MAYBE_FIELD(maybe),
           AMOUNT_FIELD(amount), TIME_FIELD(at), FIELD(bytes), ENUM_FIELD(colour, colours),
           RECORD_FIELD(part, part_schema), LIST_FIELD(parts, part_schema));
static const struct schema strict =
    STRICT_SCHEMA(FIELD(text), FIELD(texts), FIELD(flag), FIELD(number), MAYBE_FIELD(maybe));
#undef RECORD

/* JSON with ' for ", to spare the backslashes. */
static const char *json(const char *text)
{
    return texts_join(arena, text_split(arena, text, '\''), "\"");
}

static int decode(const struct schema *schema, const char *text, struct sample *sample)
{
    return record_read(arena, schema, bytes_of(json(text)), sample, err);
}

static void test_every_type_is_read_and_written_back(void **state)
{
    const char *text = "{'text':'é','texts':['a',''],'flag':true,'number':-9007199254740993,"
                       "'maybe':0,'amount':0.1,'at':'2000-01-01T00:00:00Z','bytes':'AP8=',"
                       "'colour':'green','part':{'size':1},'parts':[{'size':2},{'size':3}]}";
    struct sample sample;

    assert_ok(decode(&lenient, text, &sample));
    assert_int_equal(sample.amount, MILLION / 10);
    assert_int_equal(sample.at, INT64_C(946684800000));
    assert_int_equal(sample.bytes.size, 2);
    assert_memory_equal(sample.bytes.data, "\0\xff", 2);
    assert_int_equal(sample.colour, GREEN);
    assert_int_equal(sample.parts.items[1].size, 3);
    assert_string_equal(record_write(arena, &lenient, &sample), json(text));
}

static void test_a_copy_outlives_what_it_was_made_from(void **state)
{
    const char *text = json("{'text':'one','texts':['a','b'],'bytes':'AP8=','parts':[{'size':2}]}");
    struct arena first = { 0 };
    struct sample sample, expected;

    assert_ok(record_read(&first, &lenient, bytes_of(text), &sample, err));
    assert_ok(decode(&lenient, text, &expected));
    struct sample *copy = record_copy(arena, &lenient, &sample);

    assert_ptr_not_equal(copy->text, sample.text);
    assert_ptr_not_equal(copy->texts.items[1], sample.texts.items[1]);
    assert_ptr_not_equal(copy->bytes.data, sample.bytes.data);
    assert_ptr_not_equal(copy->parts.items, sample.parts.items);
    arena_free(&first);
    assert_true(record_equal(&lenient, copy, &expected));
}

static void test_what_is_absent_or_null_is_empty_or_none(void **state)
{
    const char *cases[] = { "{}", "{'text':null,'number':null,'maybe':null,'amount':null}" };

    for (EACH_CASE(c, cases)) {
        struct sample sample = { .text = "old", .number = 1 };

        assert_ok(decode(&lenient, *c, &sample));
        assert_null(sample.text);
        assert_int_equal(sample.number, 0);
        assert_int_equal(sample.maybe, NONE);
        assert_int_equal(sample.amount, NONE);
    }
}

static void test_amounts_keep_every_millionth(void **state)
{
    const int64_t cases[] = {
        0, 1, -1, 290000, -12500000, INT64_C(999999999999999), LIMIT_AMOUNT * MILLION
    };

    for (EACH_CASE(c, cases)) {
        struct sample sample = { .amount = *c };

        assert_ok(decode(&lenient, record_write(arena, &lenient, &sample), &sample));
        assert_int_equal(sample.amount, *c);
    }
}

static void test_an_error_names_the_key_at_fault(void **state)
{
    const struct {
        const char *text, *message;
    } cases[] = {
        { "{", "not valid JSON" },
        { "{'flag':true,'flag':false}", "not valid JSON" },
        { "{'text':'a\\u0000b'}", "not valid JSON" },
        { "[]", "object" },
        { "{'text':1}", "text: " },
        { "{'texts':['a',1]}", "texts: " },
        { "{'flag':1}", "flag: " },
        { "{'number':1.5}", "number: " },
        { "{'amount':1e13}", "amount: " },
        { "{'at':'soon'}", "at: " },
        { "{'bytes':'!'}", "bytes: " },
        { "{'colour':'blue'}", "red, green" },
        { "{'colour':1}", "colour: " },
        { "{'parts':{}}", "parts: " },
        { "{'parts':[{},{'size':'x'}]}", "parts: item 2: size: " },
    };
    struct sample sample;

    for (EACH_CASE(c, cases)) {
        assert_fails(decode(&lenient, c->text, &sample), ERROR_INVALID);
        assert_contains(err->text, c->message);
    }
}

static void test_a_strict_record_refuses_unknown_keys_and_omits_empty_ones(void **state)
{
    struct sample sample;

    assert_ok(decode(&lenient, "{'novel':1}", &sample));
    assert_fails(decode(&strict, "{'novel':1}", &sample), ERROR_INVALID);
    assert_contains(err->text, "novel");
    assert_string_equal(record_write(arena, &strict, &(struct sample){ .maybe = NONE }), "{}");
    assert_string_equal(record_write(arena, &strict, &(struct sample){ .maybe = 0 }),
                        json("{'maybe':0}"));
}

static void test_invalid_utf8_is_written_as_valid_json(void **state)
{
    assert_string_equal(
        record_write(arena, &strict, &(struct sample){ .text = "x\xffy", .maybe = NONE }),
        json("{'text':'x?y'}"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_every_type_is_read_and_written_back),
        TEST(test_a_copy_outlives_what_it_was_made_from),
        TEST(test_what_is_absent_or_null_is_empty_or_none),
        TEST(test_amounts_keep_every_millionth),
        TEST(test_an_error_names_the_key_at_fault),
        TEST(test_a_strict_record_refuses_unknown_keys_and_omits_empty_ones),
        TEST(test_invalid_utf8_is_written_as_valid_json),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
