#include "script/header.h"

#include "script/sbatch.h"

int header_read(struct arena *arena, const char *script, const struct resources *overrides,
                struct header *header, struct error *err)
{
    struct directives sbatch, pbs;
    struct request request = { 0 };
    struct texts unheeded = { 0 };

    *header = (struct header){ 0 };
    if (directives_find(arena, script, "#SBATCH", &sbatch, &header->warnings, err) < 0
        || directives_find(arena, script, "#PBS", &pbs, &unheeded, err) < 0
        || sbatch_read(arena, sbatch, &request, err) < 0)
        return -1;
    if (pbs.count > 0 && sbatch.count == 0) { /* to run it without its GPUs would be worse */
        error_set(err, ERROR_INVALID,
                  "this version of Berth reads #SBATCH lines, not #PBS; write them as #SBATCH, or "
                  "remove them and give options such as --gpus");
        return directive_failed(&pbs.items[0], err);
    }
    if (pbs.count > 0)
        LIST_ADD(arena, header->warnings,
                 "its #PBS lines are ignored in favour of its #SBATCH lines");
    header->manner.dialect = sbatch.count > 0 ? "slurm" : NULL;
    request_total(arena, &request, overrides, header);
    return 0;
}
