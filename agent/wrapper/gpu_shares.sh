# Divides a pack's GPUs among its tasks.
#
# ROCm has two layers. ROCR_VISIBLE_DEVICES picks among the node's GPUs. HIP_VISIBLE_DEVICES (or
# else CUDA_VISIBLE_DEVICES) and GPU_DEVICE_ORDINAL pick among those that are left, counting from 0.
# Slurm may give all these variables the same list, on NVIDIA's nodes too.
#
# shellcheck shell=bash
# shellcheck disable=SC2154  # it shares its variables with wrapper.sh

has_only_amd_driver() { [[ -e /dev/kfd && ! -e /dev/nvidiactl ]]; }

set_share() { printf -v "$1" %s "$2" && changed+=("$1"); }

# Narrows the list in the variable $1 to the share of task $2, and fails if there is nothing to
# narrow. With more GPUs than tasks each gets its own; with fewer, several tasks share a GPU.
narrow() {
    local all own=() i
    IFS=, read -ra all <<<"${!1-}"
    ((${#all[@]} > 1)) || return
    for ((i = $2 % ${#all[@]}; i < ${#all[@]}; i += seats)); do own+=("${all[i]}"); done
    set_share "$1" "$(IFS=, && echo "${own[*]}")"
}

# Sets the variables for task $1, and fills $changed with their names.
narrow_all() {
    local name commas upper=(HIP_VISIBLE_DEVICES GPU_DEVICE_ORDINAL) for_hip=${HIP_VISIBLE_DEVICES-}

    if has_only_amd_driver; then
        upper+=(CUDA_VISIBLE_DEVICES) for_hip=${for_hip:-${CUDA_VISIBLE_DEVICES-}}
    else
        narrow CUDA_VISIBLE_DEVICES "$1"
    fi
    # If HIP's list differs from ROCR's, it has indices into ROCR's, which must then stay as it is.
    if [[ ! $for_hip || $for_hip == "${ROCR_VISIBLE_DEVICES-}" ]] &&
        narrow ROCR_VISIBLE_DEVICES "$1"; then
        commas=${ROCR_VISIBLE_DEVICES//[^,]/}
        for name in "${upper[@]}"; do
            [[ ${!name-} ]] && set_share "$name" "$(seq -s, 0 ${#commas})"
        done
    else
        for name in "${upper[@]}"; do narrow "$name" "$1"; done
    fi
}

share_gpus() {
    local changed=() name prolog='#!/bin/sh'

    narrow_all "$1"
    ((${#changed[@]})) || return

    # srun would give a step all of the job's GPUs again.
    for name in "${changed[@]}"; do
        printf -v prolog '%s\necho export %s=%q' "$prolog" "$name" "${!name}"
    done
    record prolog "$prolog" && chmod +x "$folder/prolog" && [[ -x $folder/prolog ]] &&
        export SLURM_TASK_PROLOG=$folder/prolog
}
