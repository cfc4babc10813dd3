/* Where `berth` keeps a user's files. */
#ifndef BERTH_OS_USER_FOLDER_H
#define BERTH_OS_USER_FOLDER_H

#include "berth/base/text.h"

#define LOGIN_FILE "login.json" /* in config_folder() */

/* $VARIABLE/berth, or else ~/FALLBACK/berth. NULL if neither that variable nor $HOME is set. */
const char *user_folder(struct arena *arena, const char *variable, const char *fallback);

#define config_folder(arena) user_folder(arena, "XDG_CONFIG_HOME", ".config")
#define share_folder(arena) user_folder(arena, "XDG_DATA_HOME", ".local/share")
#define state_folder(arena) user_folder(arena, "XDG_STATE_HOME", ".local/state")

#endif
