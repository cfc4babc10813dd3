#include "berth/model/gpu.h"

#include <stdlib.h>
#include <string.h>

#include "berth/base/limits.h"
#include "berth/base/units.h"

/* Speeds follow the makers' dense 16-bit TFLOPS, rounded. They only order offers. */
static const struct model {
    const char *name;
    int least_gb;
    int speed;
    const char *alias;
} catalogue[] = {
    { "k20", 5, 3, "k20m" },          { "k20x", 6, 4, "k20xm" },
    { "k40", 12, 5, "k40c" },         { "k80", 12, 4, NULL },
    { "p40", 24, 12, NULL },          { "p100", 12, 19, NULL },
    { "gp100", 16, 20, NULL },        { "titanx", 12, 11, NULL },
    { "gtx1080", 8, 9, NULL },        { "gtx1080ti", 11, 11, "1080ti" },
    { "v100", 16, 112, "volta" },     { "v100s", 32, 130, NULL },
    { "t4", 16, 65, NULL },           { "rtx2060", 6, 26, NULL },
    { "rtx2080", 8, 40, NULL },       { "rtx2080ti", 11, 54, "2080ti" },
    { "rtx6000", 24, 110, NULL },     { "rtx8000", 48, 110, NULL },
    { "a2", 16, 18, NULL },           { "a10", 24, 125, NULL },
    { "a10g", 24, 70, NULL },         { "a16", 16, 18, NULL },
    { "a30", 24, 165, NULL },         { "a40", 48, 150, NULL },
    { "a100", 40, 312, "a100l" },     { "a800", 40, 312, NULL },
    { "a4000", 16, 77, "rtxa4000" },  { "a5000", 24, 111, "rtxa5000" },
    { "a6000", 48, 155, "rtxa6000" }, { "rtx3090", 24, 71, "3090" },
    { "l4", 24, 121, NULL },          { "l40", 48, 181, NULL },
    { "l40s", 48, 362, NULL },        { "rtx4090", 24, 165, "4090" },
    { "rtx6000ada", 48, 364, NULL },  { "h20", 96, 148, NULL },
    { "h100", 80, 989, NULL },        { "h200", 141, 990, NULL },
    { "gh200", 96, 990, NULL },       { "rtxpro6000", 96, 500, "rtxpro6000bw" },
    { "b200", 180, 2250, NULL },      { "gb200", 186, 2500, NULL },
    { "b300", 288, 2500, NULL },      { "mi25", 16, 25, NULL },
    { "mi50", 16, 27, NULL },         { "mi60", 32, 29, NULL },
    { "mi100", 32, 185, NULL },       { "mi210", 64, 181, NULL },
    { "mi250", 64, 181, NULL }, /* a board is two devices */
    { "mi250x", 64, 191, NULL },      { "mi300a", 128, 980, NULL },
    { "mi300x", 192, 1300, NULL },    { "mi325x", 256, 1300, NULL },
    { "mi350x", 288, 2300, NULL },    { "mi355x", 288, 2500, NULL },
};

#define LONGEST_NAME_IN_WORDS 3 /* "rtx 6000 ada" */

static const struct model *model_named(const char *name)
{
    for (size_t i = 0; name && i < COUNT(catalogue); i++)
        if (text_equal(catalogue[i].name, name) || text_equal(catalogue[i].alias, name))
            return &catalogue[i];
    return NULL;
}

/* Sites dress a model up: "gpuA100x4", "dgxa100", "a100q", "t4v2", "h100nvl". */
static const struct model *model_within(struct arena *arena, const char *word)
{
    const char *name = text_or(text_after(word, "gpu"), text_or(text_after(word, "dgx"), word));

    for (size_t size = strlen(name); size > 0; size--) {
        const char *rest = name + size;
        bool is_count = strchr("xv", *rest) && *rest && rest[1] && text_made_of(rest + 1, DIGITS);
        const struct model *model =
            is_count || texts_have(TEXTS("", "q", "nvl", "sxm", "pcie"), rest)
                ? model_named(arena_copy(arena, name, size))
                : NULL;

        if (model)
            return model;
    }
    return NULL;
}

/* The model whose name starts at words[*at], which is left on the name's last word.
 * Whole words only, since prefixes collide: a10 and a100, l4 and l40. */
static const struct model *model_at(struct arena *arena, struct texts words, size_t *at)
{
    for (size_t span = MIN(LONGEST_NAME_IN_WORDS, words.count - *at); span > 0; span--) {
        struct texts part = { .items = words.items + *at, .count = span };
        const char *name = texts_join(arena, part, "");
        const struct model *model = model_within(arena, name);

        if (model) {
            *at += span - 1;
            return model;
        }
    }
    return NULL;
}

/* The number in WORD if one of the SUFFIXES follows it, or 0. */
static int number_before(const char *word, struct texts suffixes)
{
    size_t digits = strspn(word, DIGITS);

    return digits <= 3 && texts_have(suffixes, word + digits) ? (int)strtol(word, NULL, 10) : 0;
}

/* Parts a size from a word that it is joined to: "volta32gb", and "gpu80". Numbers such as 24 and
 * 48 after "gpu" are as often hours. */
static struct texts words_of_name(struct arena *arena, const char *text)
{
    struct texts given = text_words(arena, text_lower(arena, text), " _-:.+=/"), words = { 0 };

    FOR_EACH (word, given) {
        const char *number = *word + strspn(*word, LOWER_CASE);
        const char *stem = arena_copy(arena, *word, number - *word);

        if (texts_have(TEXTS("gpu", "vram", "volta", "ampere", "hopper"), stem)
            && number_before(number, TEXTS("g", "gb", "gib")))
            texts_add_all(arena, &words, TEXTS(stem, number));
        else if (texts_have(TEXTS("gpu", "vram"), stem)
                 && texts_have(TEXTS("32", "40", "80", "141"), number))
            LIST_ADD(arena, words, text_format(arena, "%sgb", number));
        else
            LIST_ADD(arena, words, *word);
    }
    return words;
}

struct gpu gpu_identify(struct arena *arena, const char *text)
{
    struct texts words = words_of_name(arena, text);
    const struct model *model = NULL;
    struct gpu gpu = { 0 };
    int slices = 0;

    for (size_t at = 0; at < words.count; at++) {
        const char *word = words.items[at], *next = at + 1 < words.count ? words.items[at + 1] : "";
        int size = number_before(word, TEXTS("g", "gb", "gib"));

        if (number_before(word, TEXTS("g")) && number_before(next, TEXTS("gb")))
            slices = size; /* "3g.20gb" */
        else if (size)
            gpu.memory_gb = size;
        else if (!model)
            model = model_at(arena, words, &at);
        else if (number_before(word, TEXTS("")) >= model->least_gb)
            gpu.memory_gb = number_before(word, TEXTS("")); /* "v100-32" */
    }
    if (model && text_equal(model->name, "gh200") && gpu.memory_gb > 144)
        gpu.memory_gb = 0; /* "GH200 480GB" names its CPU's memory */
    if (slices)
        gpu.model = text_format(arena, "%s-%dg", model ? model->name : "mig", slices);
    else if (model)
        gpu.model = model->name;
    return gpu;
}

struct gpu gpu_of_feature(struct arena *arena, const char *feature)
{
    static const char *const signs[] = { "gpu", "vram", "ampere", "hopper" };
    struct gpu gpu = gpu_identify(arena, feature);

    return gpu.model || text_has_any(text_lower(arena, feature), signs, COUNT(signs))
               ? gpu
               : (struct gpu){ 0 };
}

bool feature_is_about_gpus(struct arena *arena, const char *feature)
{
    struct gpu gpu = gpu_of_feature(arena, feature);

    return gpu.model || gpu.memory_gb || text_equal(text_lower(arena, feature), "gpu");
}

/* For a card that is not in the catalogue: "NVIDIA GeForce GTX 1660" is "gtx1660". */
static const char *bare_name(struct arena *arena, const char *name)
{
    struct texts words = text_words(arena, text_lower(arena, name), " -_"), kept = { 0 };

    FOR_EACH (word, words)
        if (text_made_of(*word, LOWER_CASE DIGITS)
            && !texts_have(TEXTS("nvidia", "geforce", "tesla", "quadro"), *word))
            LIST_ADD(arena, kept, *word);
    return kept.count > 0 ? text_format(arena, "%.*s", LIMIT_NAME / 2, texts_join(arena, kept, ""))
                          : "unknown";
}

/* The driver reports a little less than the size on the box, and people ask by the box. */
struct gpu gpu_of_device(struct arena *arena, const char *name, const char *memory_mib)
{
    struct gpu gpu = gpu_identify(arena, name);
    int64_t mib, on_box = gpu.memory_gb ? gpu.memory_gb : gpu_least_memory_gb(gpu.model);

    if (!read_integer(text_trim(arena, memory_mib), &mib) || mib > LIMIT_COUNT * KIB)
        mib = 0; /* "[N/A]" */
    int64_t rounded = (mib + KIB / 2) / KIB;
    bool is_as_on_box = mib <= 0 || (rounded < on_box && rounded * 10 >= on_box * 9);

    return (struct gpu){ text_or(gpu.model, bare_name(arena, name)),
                         is_as_on_box ? on_box : rounded };
}

const char *gpu_model_name(struct arena *arena, const char *text)
{
    const char *lower = text_lower(arena, text);
    const char *dash = strrchr(lower, '-');
    int slices = dash ? number_before(dash + 1, TEXTS("g")) : 0;

    if (slices >= 1 && slices <= 7) /* a slice, as gpu_identify() names it */
        return lower;
    return text_or(gpu_identify(arena, text).model, lower);
}

int64_t gpu_least_memory_gb(const char *model)
{
    return model_named(model) ? model_named(model)->least_gb : 0;
}

int gpu_speed(const char *model)
{
    return model_named(model) ? model_named(model)->speed : 0;
}
