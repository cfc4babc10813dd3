#include "scheduler/local/machine.h"

#include <sched.h>
#include <unistd.h>

#include "berth/base/limits.h"
#include "berth/model/gpu.h"
#include "berth/os/file.h"
#include "scheduler/scheduler.h"

#define MOST_CARDS 1024

int64_t machine_cpus(void)
{
    cpu_set_t allowed;

    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                               : sysconf(_SC_NPROCESSORS_ONLN);
}

int64_t machine_memory_mib(void)
{
    return (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / MIB;
}

/* For a card that is not in the catalogue: "NVIDIA GeForce RTX 3080" is "rtx3080". */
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
static int64_t nominal_gb(struct gpu gpu, int64_t mib)
{
    int64_t rounded = (mib + KIB / 2) / KIB, usual = gpu_least_memory_gb(gpu.model);

    if (gpu.memory_gb)
        return gpu.memory_gb;
    return mib == 0 || (rounded < usual && rounded * 10 >= usual * 9) ? usual : rounded;
}

struct cards machine_read_cards(struct arena *arena, const char *output)
{
    enum {
        INDEX,
        NAME,
        MEMORY,
        FIELDS
    };
    struct texts lines = text_words(arena, output, "\r\n");
    struct cards cards = { 0 };

    FOR_EACH (line, lines) {
        struct texts fields = text_split(arena, *line, ',');
        int64_t index, mib;

        if (fields.count != FIELDS || !read_integer(text_trim(arena, fields.items[INDEX]), &index)
            || index >= MOST_CARDS)
            continue;
        if (!read_integer(text_trim(arena, fields.items[MEMORY]), &mib) || mib > LIMIT_COUNT * KIB)
            mib = 0; /* "[N/A]" */
        struct gpu gpu = gpu_identify(arena, fields.items[NAME]);

        LIST_ADD(arena, cards,
                 { index, text_or(gpu.model, bare_name(arena, fields.items[NAME])),
                   nominal_gb(gpu, mib) });
    }
    return cards;
}

int machine_cards(struct arena *arena, const struct profile *profile, struct cards *cards,
                  struct error *err)
{
    struct texts query =
        TEXTS("nvidia-smi", "--query-gpu=index,name,memory.total", "--format=csv,noheader,nounits");
    const char *output = "";

    if (file_find_program(arena, "nvidia-smi")
        && scheduler_ask(arena, profile, query, &output, err) < 0)
        return -1;
    *cards = machine_read_cards(arena, output);
    return 0;
}

bool card_is_offered(const struct card *card, const struct offer *offer)
{
    return text_equal(card->model, offer->gpu)
           && (!card->memory_gb || card->memory_gb >= offer->gpu_mem_gb);
}
