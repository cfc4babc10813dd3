#include "scheduler/local/hardware.h"

#include <sched.h>
#include <unistd.h>

#include "berth/base/limits.h"
#include "berth/model/gpu.h"
#include "berth/os/file.h"
#include "scheduler/command.h"

#define MOST_CARDS 1024

int64_t hardware_cpus(void)
{
    cpu_set_t allowed;

    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                               : sysconf(_SC_NPROCESSORS_ONLN);
}

int64_t hardware_memory_mib(void)
{
    return (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / MIB;
}

struct cards hardware_read_cards(struct arena *arena, const char *output)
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
        int64_t index;

        if (fields.count != FIELDS || !read_integer(text_trim(arena, fields.items[INDEX]), &index)
            || index >= MOST_CARDS)
            continue;
        struct gpu gpu = gpu_of_device(arena, fields.items[NAME], fields.items[MEMORY]);

        LIST_ADD(arena, cards, { index, gpu.model, gpu.memory_gb });
    }
    return cards;
}

int hardware_cards(struct arena *arena, const struct profile *profile, struct cards *cards,
                   struct error *err)
{
    struct texts query =
        TEXTS("nvidia-smi", "--query-gpu=index,name,memory.total", "--format=csv,noheader,nounits");
    const char *output = "";

    if (file_find_program(arena, "nvidia-smi")
        && scheduler_ask(arena, profile, query, &output, err) < 0)
        return -1;
    *cards = hardware_read_cards(arena, output);
    return 0;
}

bool card_is_offered(const struct card *card, const struct offer *offer)
{
    return text_equal(card->model, offer->gpu)
           && (!card->memory_gb || card->memory_gb >= offer->gpu_mem_gb);
}
