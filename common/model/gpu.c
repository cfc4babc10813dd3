/* Sites spell one GPU in many ways. A name is split into words (words_of_name()), and the words are
 * matched against the catalogue, with the prefixes and suffixes that sites add. That gives a model,
 * a size and perhaps a MIG profile (struct parsed_name). gpu_identify() then checks the size
 * against the sizes that the model is sold with. A new model needs only a row in the catalogue. */
#include "berth/model/gpu.h"

#include <stdlib.h>
#include <string.h>

#include "berth/base/limits.h"
#include "berth/base/units.h"

/* Speeds follow the makers' dense 16-bit TFLOPS, rounded. They only order offers. */
static const struct model {
    const char *name;
    int sizes_gb[2]; /* that the model is sold with, the smallest first */
    int speed;
    const char *aliases[2];
} catalogue[] = {
    { "k20", { 5 }, 3, { "k20m", "k20c" } },
    { "k20x", { 6 }, 4, { "k20xm" } },
    { "k40", { 12 }, 5, { "k40c", "k40m" } },
    { "k80", { 12 }, 4 },
    { "p40", { 24 }, 12 },
    { "p100", { 12, 16 }, 19 },
    { "gp100", { 16 }, 20 },
    { "p6000", { 24 }, 13 },
    { "titanx", { 12 }, 11 },
    { "titanxp", { 12 }, 12 },
    { "gtx1070", { 8 }, 6 },
    { "gtx1080", { 8 }, 9 },
    { "gtx1080ti", { 11 }, 11, { "1080ti" } },
    { "v100", { 16, 32 }, 112, { "volta" } },
    { "v100s", { 32 }, 130 },
    { "titanv", { 12 }, 110 },
    { "t4", { 16 }, 65 },
    { "rtx2060", { 6, 12 }, 26 },
    { "rtx2070", { 8 }, 30 },
    { "rtx2080", { 8 }, 40 },
    { "rtx2080ti", { 11 }, 54, { "2080ti" } },
    { "titanrtx", { 24 }, 110, { "rtxtitan" } },
    { "rtx5000", { 16 }, 89 },
    { "rtx6000", { 24 }, 110 },
    { "rtx8000", { 48 }, 110 },
    { "a2", { 16 }, 18 },
    { "a10", { 24 }, 125 },
    { "a10g", { 24 }, 70 },
    { "a16", { 16 }, 18 },
    { "a30", { 24 }, 165 },
    { "a40", { 48 }, 150 },
    { "a100", { 40, 80 }, 312 },
    { "a800", { 40, 80 }, 312 },
    { "a2000", { 6, 12 }, 32, { "rtxa2000" } },
    { "a4000", { 16 }, 77, { "rtxa4000" } },
    { "a4500", { 20 }, 95, { "rtxa4500" } },
    { "a5000", { 24 }, 111, { "rtxa5000" } },
    { "a5500", { 24 }, 136, { "rtxa5500" } },
    { "a6000", { 48 }, 155, { "rtxa6000" } },
    { "rtx3060", { 8, 12 }, 25 },
    { "rtx3060ti", { 8 }, 32 },
    { "rtx3070", { 8 }, 41 },
    { "rtx3070ti", { 8 }, 43 },
    { "rtx3080", { 10, 12 }, 60, { "3080" } },
    { "rtx3080ti", { 12 }, 68, { "3080ti" } },
    { "rtx3090", { 24 }, 71, { "3090" } },
    { "rtx3090ti", { 24 }, 80, { "3090ti" } },
    { "l4", { 24 }, 121 },
    { "l20", { 48 }, 119 },
    { "l40", { 48 }, 181 },
    { "l40s", { 48 }, 362 },
    { "rtx4070", { 12 }, 58 },
    { "rtx4070ti", { 12, 16 }, 80 },
    { "rtx4080", { 16 }, 97, { "4080" } },
    { "rtx4090", { 24 }, 165, { "4090" } },
    { "rtx2000ada", { 16 }, 48 },
    { "rtx4000ada", { 20 }, 107 },
    { "rtx4500ada", { 24 }, 158 },
    { "rtx5000ada", { 32 }, 261 },
    { "rtx5880ada", { 48 }, 277 },
    { "rtx6000ada", { 48 }, 364 },
    { "h20", { 96 }, 148 },
    { "h100", { 80, 94 }, 989 },
    { "h800", { 80 }, 989 },
    { "h200", { 141 }, 990 },
    { "gh200", { 96, 144 }, 990 },
    { "rtx5080", { 16 }, 113 },
    { "rtx5090", { 32 }, 210, { "5090" } },
    { "rtxpro4000", { 24 }, 150 },
    { "rtxpro4500", { 32 }, 200 },
    { "rtxpro5000", { 48, 72 }, 270 },
    { "rtxpro6000", { 96 }, 500, { "rtxpro6000bw", "rtx6000pro" } },
    { "b200", { 180 }, 2250 },
    { "gb200", { 186 }, 2500 },
    { "b300", { 288 }, 2500 },
    { "mi25", { 16 }, 25 },
    { "mi50", { 16, 32 }, 27 },
    { "mi60", { 32 }, 29 },
    { "mi100", { 32 }, 185 },
    { "mi210", { 64 }, 181 },
    { "mi250", { 64 }, 181 }, /* for one of the two devices on a board */
    { "mi250x", { 64 }, 191 },
    { "mi300a", { 128 }, 980 },
    { "mi300x", { 192 }, 1300 },
    { "mi325x", { 256 }, 1300 },
    { "mi350x", { 288 }, 2300 },
    { "mi355x", { 288 }, 2500 },
};

/* Names that imply a memory size without giving its number, or that give a misleading number: the
 * 120 GB in a GH200's name is the memory of its CPU. */
static const struct {
    const char *name, *model;
    int memory_gb;
} sized_names[] = {
    { "p100l", "p100", 16 },   { "v100l", "v100", 32 },       { "a100l", "a100", 80 },
    { "h100nvl", "h100", 94 }, { "gh200120gb", "gh200", 96 },
};

/* The models that MIG can cut, and the sizes of slices that a site may write without a unit. Any
 * other small number in a name is as likely to count hours, or the GPUs in a node. */
static const struct mig_parent {
    const char *model;
    int slices_gb[4];
} mig_parents[] = {
    { "a30" },
    { "a100", { 5, 10, 20 } },
    { "a800", { 5, 10, 20 } },
    { "h20" },
    { "h100", { 10, 20, 40, 47 } },
    { "h800", { 10, 20, 40 } },
    { "h200", { 18, 35, 71 } },
    { "gh200" },
    { "b200", { 23, 45, 90 } },
    { "gb200" },
    { "b300" },
    { "rtxpro6000" },
};

#define LONGEST_NAME_IN_WORDS 4 /* "rtx 4000 sff ada" */
#define SIZE_UNITS "g", "gb", "gib"

/* What the words of a name say. */
struct parsed_name {
    const struct model *model;
    int memory_gb;
    bool says_mig;
    int slices, slice_gb; /* of a MIG profile: "3g.20gb" */
};

static const struct model *model_named(const char *name)
{
    for (size_t i = 0; name && i < COUNT(catalogue); i++)
        if (text_equal(catalogue[i].name, name) || text_equal(catalogue[i].aliases[0], name)
            || text_equal(catalogue[i].aliases[1], name))
            return &catalogue[i];
    return NULL;
}

static const struct mig_parent *mig_parent_of(const struct model *model)
{
    for (size_t i = 0; model && i < COUNT(mig_parents); i++)
        if (text_equal(mig_parents[i].model, model->name))
            return &mig_parents[i];
    return NULL;
}

static bool is_slice_size(const struct model *model, int gb)
{
    const struct mig_parent *parent = mig_parent_of(model);

    for (size_t i = 0; parent && gb > 0 && i < COUNT(parent->slices_gb); i++)
        if (parent->slices_gb[i] == gb)
            return true;
    return false;
}

/* The size of MODEL that GB stands for, or 0. Sites round up: "h100-96" has 94G, and "b200-192"
 * has 180G. A larger number is the node's memory, or its cores. */
static int size_sold(const struct model *model, int gb)
{
    for (size_t i = 0; i < COUNT(model->sizes_gb); i++)
        if (gb >= model->sizes_gb[i] && gb * 10 <= model->sizes_gb[i] * 11)
            return model->sizes_gb[i];
    return 0;
}

/* The number in WORD if one of the SUFFIXES follows it, or 0. */
static int number_before(const char *word, struct texts suffixes)
{
    size_t digits = strspn(word, DIGITS);

    return digits <= 3 && texts_have(suffixes, word + digits) ? (int)strtol(word, NULL, 10) : 0;
}

/* "a6000ada", "ada6000" and "rtx6000adageneration" are "rtx6000ada". Any other name stays. */
static const char *respell_ada(struct arena *arena, const char *name)
{
    const char *start = text_until(arena, name, DIGITS), *number = name + strlen(start);
    int digits = (int)strspn(number, DIGITS);
    bool is_ada = strstr(name, "ada") && digits == 4
                  && texts_have(TEXTS("", "a", "rtx", "rtxa", "ada", "rtxada"), start)
                  && texts_have(TEXTS("", "ada", "sffada", "adageneration", "sffadageneration"),
                                number + digits);

    return is_ada ? text_format(arena, "rtx%.4sada", number) : name;
}

static bool read_plain_name(struct arena *arena, const char *name, struct parsed_name *parsed)
{
    for (size_t i = 0; i < COUNT(sized_names); i++) {
        if (text_equal(sized_names[i].name, name)) {
            parsed->memory_gb = sized_names[i].memory_gb;
            name = sized_names[i].model;
        }
    }
    parsed->model = model_named(respell_ada(arena, name));
    return parsed->model != NULL;
}

/* Reads a model's name with the prefixes and suffixes that sites add: "gpuA100x4", "dgxa100",
 * "a100q", "t4v2", "a100mig", "a10080". */
static bool read_decorated_name(struct arena *arena, const char *word, struct parsed_name *parsed)
{
    const char *name = text_or(text_after(word, "gpu"), text_or(text_after(word, "dgx"), word));

    for (size_t size = strlen(name); size > 0; size--) {
        const char *rest = name + size;
        bool is_count = *rest && strchr("xv", *rest) && text_made_of(rest + 1, DIGITS);
        int gb = *rest == '0' ? 0 : number_before(rest, TEXTS("", SIZE_UNITS));
        struct parsed_name found = *parsed;

        if (!(is_count || gb
              || texts_have(TEXTS("", "q", "nvl", "sxm", "sxm2", "sxm4", "sxm5", "pcie", "mig"),
                            rest))
            || !read_plain_name(arena, arena_copy(arena, name, size), &found)
            || (gb && !size_sold(found.model, gb)))
            continue;
        found.memory_gb = gb ? gb : found.memory_gb;
        found.says_mig |= text_equal(rest, "mig");
        *parsed = found;
        return true;
    }
    return false;
}

/* Reads the model whose name starts at words[AT], and returns how many more words that name has.
 * Whole words only, since prefixes collide: a10 and a100, l4 and l40. */
static size_t read_model(struct arena *arena, struct texts words, size_t at,
                         struct parsed_name *parsed)
{
    for (size_t span = MIN(LONGEST_NAME_IN_WORDS, words.count - at); span > 0; span--) {
        struct texts part = { .items = words.items + at, .count = span };

        if (read_decorated_name(arena, texts_join(arena, part, ""), parsed))
            return span - 1;
    }
    return 0;
}

/* Splits a name into words, and separates a size from a word that it is joined to: "volta32gb",
 * "3g20gb" and "gpu80". Numbers such as 24 and 48 after "gpu" are left alone, since they are as
 * often hours. */
static struct texts words_of_name(struct arena *arena, const char *text)
{
    struct texts given = text_words(arena, text_lower(arena, text), " _-:.+=/"), words = { 0 };

    FOR_EACH (word, given) {
        bool is_profile = strchr(DIGITS, **word) && (*word)[1] == 'g';
        const char *number = *word + (is_profile ? 2 : strspn(*word, LOWER_CASE));
        const char *stem = arena_copy(arena, *word, number - *word);

        if ((is_profile || texts_have(TEXTS("gpu", "vram", "volta", "ampere", "hopper"), stem))
            && number_before(number, TEXTS(SIZE_UNITS)))
            texts_add_all(arena, &words, TEXTS(stem, number));
        else if (texts_have(TEXTS("gpu", "vram"), stem)
                 && texts_have(TEXTS("32", "40", "80", "141"), number))
            LIST_ADD(arena, words, text_format(arena, "%sgb", number));
        else
            LIST_ADD(arena, words, *word);
    }
    return words;
}

static struct parsed_name read_words(struct arena *arena, struct texts words)
{
    struct parsed_name parsed = { 0 };

    for (size_t at = 0; at < words.count; at++) {
        const char *word = words.items[at], *next = at + 1 < words.count ? words.items[at + 1] : "";
        int size = number_before(word, TEXTS(SIZE_UNITS)), bare = number_before(word, TEXTS(""));
        int next_size = number_before(next, TEXTS(SIZE_UNITS));

        if (texts_have(TEXTS("1g", "2g", "3g", "4g", "7g"), word)
            && (next_size || parsed.says_mig || mig_parent_of(parsed.model))) {
            parsed.slices = size;
            parsed.slice_gb = next_size;
            at += next_size > 0;
        } else if (size) {
            parsed.memory_gb = size;
        } else if (text_equal(word, "mig")) {
            parsed.says_mig = at == 0 || !texts_have(TEXTS("no", "non"), words.items[at - 1]);
        } else if (!parsed.model) {
            at += read_model(arena, words, at, &parsed);
        } else if (size_sold(parsed.model, bare) || is_slice_size(parsed.model, bare)) {
            parsed.memory_gb = bare; /* "v100-32" */
        }
    }
    return parsed;
}

struct gpu gpu_identify(struct arena *arena, const char *text)
{
    struct parsed_name parsed = read_words(arena, words_of_name(arena, text));
    const struct model *model = parsed.model;

    if (parsed.slices)
        return (
            struct gpu){ text_format(arena, "%s-%dg", model ? model->name : "mig", parsed.slices),
                         parsed.slice_gb };
    if (!model)
        return (struct gpu){ NULL, parsed.memory_gb };
    bool is_smaller = parsed.memory_gb > 0 && parsed.memory_gb < model->sizes_gb[0];

    /* A size well below the model's is a MIG slice. A size within a tenth of it is what the driver
     * reports of a whole card: "h200-140gb". */
    if (mig_parent_of(model) && is_smaller && parsed.memory_gb * 10 < model->sizes_gb[0] * 9)
        return (struct gpu){ text_format(arena, "%s-%dgb", model->name, parsed.memory_gb),
                             parsed.memory_gb };
    if (mig_parent_of(model) && parsed.says_mig) /* any size in the name is the whole card's */
        return (struct gpu){ text_format(arena, "%s-mig", model->name) };
    return (struct gpu){ model->name,
                         is_smaller ? parsed.memory_gb : size_sold(model, parsed.memory_gb) };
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

/* The driver reports a little less memory than the card is advertised with, and users ask for the
 * advertised size. */
struct gpu gpu_of_device(struct arena *arena, const char *name, const char *memory_mib)
{
    struct gpu gpu = gpu_identify(arena, name);
    int64_t mib, advertised = gpu.memory_gb ? gpu.memory_gb : gpu_least_memory_gb(gpu.model);

    if (!read_integer(text_trim(arena, memory_mib), &mib) || mib > LIMIT_COUNT * KIB)
        mib = 0; /* "[N/A]" */
    int64_t rounded = (mib + KIB / 2) / KIB;
    bool is_as_advertised = mib <= 0 || (rounded < advertised && rounded * 10 >= advertised * 9);

    return (struct gpu){ text_or(gpu.model, bare_name(arena, name)),
                         is_as_advertised ? advertised : rounded };
}

const char *gpu_model_name(struct arena *arena, const char *text)
{
    return text_or(gpu_identify(arena, text).model, text_lower(arena, text));
}

int64_t gpu_least_memory_gb(const char *model)
{
    const char *dash = model ? strrchr(model, '-') : NULL;

    if (dash) /* a slice that is named by its size */
        return number_before(dash + 1, TEXTS("gb"));
    return model_named(model) ? model_named(model)->sizes_gb[0] : 0;
}

int gpu_speed(const char *model)
{
    return model_named(model) ? model_named(model)->speed : 0;
}
