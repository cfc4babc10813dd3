#include "berth/wire/folders.h"

const char *const folder_state_names[] = { "there", "purged", "expired", "cleaned", NULL };

#define RECORD struct job_folder
const struct schema job_folder_schema =
    SCHEMA(FIELD(attempt_id), FIELD(seat), FIELD(path), ENUM_FIELD(state, folder_state_names),
           MAYBE_FIELD(bytes));
#undef RECORD

#define RECORD struct job_folders
const struct schema job_folders_schema = SCHEMA(LIST_FIELD(folders, job_folder_schema));
#undef RECORD

#define RECORD struct needed_folders
const struct schema needed_folders_schema = SCHEMA(FIELD(attempt_ids));
#undef RECORD
