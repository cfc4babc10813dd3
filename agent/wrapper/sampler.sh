# The sampler: keeps a record of what a job does with its own GPUs.
#
# It runs beside the job and nothing waits for it, so nvidia-smi may fail or hang.
# The record is a struct gpu_record (berth/model/gpu_use.h) in JSON, of a bounded size.
# A second record says what those GPUs are, for gpu_records.c.
#
# shellcheck shell=bash

MOST_SAMPLES=120
LONGEST_PAUSE=30 # seconds
SMI_TIMEOUT=20   # seconds for nvidia-smi, which is slow where it has to wake the driver
BUSY=5           # percent; a GPU that does less is idle

# Sets $answer to nvidia-smi's output. An nvidia-smi that hangs in the driver may survive a kill,
# and no other is started while it lives.
ask_nvidia_smi() {
    local status

    answer=
    [[ ${hung-} ]] && kill -0 "$hung" && return 1
    exec 9< <(exec nvidia-smi "$@")
    hung=
    IFS= read -r -d '' -n 1000000 -t "$SMI_TIMEOUT" -u 9 answer
    status=$? # 1 at the end of the output
    exec 9<&-
    ((status == 1)) || { hung=$! && kill -KILL "$hung"; }
    ((status == 1))
}

# These two fill $rows with "INDEX UUID UTILISATION USED TOTAL" for each visible device. A figure
# that is no number, such as [N/A], [Not Supported] or [Insufficient Permissions], is unknown.
list_gpus() {
    local index uuid utilisation used total

    ask_nvidia_smi --query-gpu=index,uuid,utilization.gpu,memory.used,memory.total \
        --format=csv,noheader,nounits || return
    while IFS=, read -r index uuid utilisation used total; do
        [[ $index =~ ^[0-9]+$ && $total ]] && rows+=("$index $uuid $utilisation $used $total")
    done <<<"${answer//[$' \t\r']/}"
}

# --query-gpu knows only whole cards, which other jobs share. A MIG slice has no utilisation, and
# its memory is in the plain table, under the numbers that -L gives it.
list_slices() {
    local line card
    local -A uuids
    local card_line='^GPU ([0-9]+):' slice_line='Device +([0-9]+): \(UUID: (MIG-[^ )]+)\)'
    local row='^\| +([0-9]+) +[0-9]+ +[0-9]+ +([0-9]+) +\| +([0-9]+)MiB */ *([0-9]+)MiB'

    ask_nvidia_smi -L || return
    while read -r line; do
        [[ $line =~ $card_line ]] && card=${BASH_REMATCH[1]}
        [[ $line =~ $slice_line ]] && uuids[$card:${BASH_REMATCH[1]}]=${BASH_REMATCH[2]}
    done <<<"$answer"
    ask_nvidia_smi || return
    while read -r line; do
        [[ $line =~ $row ]] || continue
        set -- "${BASH_REMATCH[@]:1}"
        rows+=("$1:$2 ${uuids[$1:$2]:-?} ? $3 $4")
    done <<<"$answer"
}

# Fills $own with the rows of the job's devices, of which it was given $1 on this node.
pick_own() {
    local row name names

    if [[ ! ${CUDA_VISIBLE_DEVICES+set} ]]; then # if more are visible, some are other jobs'
        ((${#rows[@]} <= $1)) && own=("${rows[@]}")
        return
    fi
    IFS=', ' read -ra names <<<"$CUDA_VISIBLE_DEVICES"

    # A cgroup hides the other cards and numbers these from 0, whatever the variable calls them.
    if [[ $CUDA_VISIBLE_DEVICES =~ ^[0-9,]+$ ]] && ((${#rows[@]} == ${#names[@]})); then
        own=("${rows[@]}")
        return
    fi
    for name in "${names[@]}"; do
        for row in "${rows[@]}"; do
            if [[ $row == "$name "* || ($name == [GM]??-?* && ${row#* } == "$name"*) ]]; then
                own+=("$row")
                continue 2
            fi
        done
        break # as CUDA does at a name that it does not know
    done
}

# Prints "SLOT,MIB,NAME" for each of the job's devices, of which it was given $1 on this node. A
# card that is cut into MIG slices is never the job's device, and a slice's name has its size.
# A last line, "cuda VERSION", has the newest CUDA that the driver runs.
print_devices() {
    local rows=() own=() answer line card index uuid slot total
    local -A name_of is_cut
    local card_line='^GPU ([0-9]+): ([^,]+) \(UUID: '
    local slice_line='^(MIG [^ ,]+) +Device +([0-9]+): \(UUID: (MIG-[^ )]+)\)'

    ask_nvidia_smi -L || return
    while read -r line; do
        [[ $line =~ $card_line ]] && card=${BASH_REMATCH[1]} && name_of[$card]=${BASH_REMATCH[2]}
        [[ $card && $line =~ $slice_line ]] || continue
        is_cut[$card]=1 uuid=${BASH_REMATCH[3]}
        rows+=("$card:${BASH_REMATCH[2]} $uuid $uuid,,${name_of[$card]} ${BASH_REMATCH[1]}")
    done <<<"$answer"
    if [[ ${CUDA_VISIBLE_DEVICES-} != MIG-* ]]; then
        rows=()
        ask_nvidia_smi --query-gpu=index,uuid,pci.bus_id,memory.total \
            --format=csv,noheader,nounits || return
        while IFS=, read -r index uuid slot total; do
            [[ $index =~ ^[0-9]+$ && ${name_of[$index]} ]] &&
                rows+=("$index $uuid $slot,$total,${name_of[$index]}")
        done <<<"${answer//[$' \t\r']/}"
    fi
    pick_own "$1"
    for line in "${own[@]}"; do
        [[ ${is_cut[${line%% *}]} ]] || echo "${line#* * }"
    done
    if ask_nvidia_smi && [[ $answer =~ CUDA\ Version:\ ([0-9.]+) ]]; then
        echo "cuda ${BASH_REMATCH[1]}"
    fi
}

# Adds a sample at second $1 to the time series, whose slots are $slot_s seconds long. $2 is the
# seconds that were measured, $3 the utilisation times those seconds, and $4 the MiB in use.
add_to_series() {
    local slot=$((($1 - 1) / slot_s))

    slot_at[slot]=$1
    ((slot_measured[slot] += $2, slot_work[slot] += $3))
    (($4 > ${slot_memory[slot]:--1})) && slot_memory[slot]=$4
}

# Makes room by joining the slots in pairs.
halve_series() {
    local slot entry entries=()

    for slot in "${!slot_at[@]}"; do
        entry="${slot_at[slot]} ${slot_measured[slot]} ${slot_work[slot]}"
        entries+=("$entry ${slot_memory[slot]:--1}")
    done
    slot_at=() slot_measured=() slot_work=() slot_memory=()
    ((slot_s *= 2))
    # shellcheck disable=SC2086  # four numbers
    for entry in "${entries[@]}"; do add_to_series $entry; done
}

start_record() {
    slot_s=1 slot_at=() slot_measured=() slot_work=() slot_memory=()
    last_at=0 watched=0 ever_busy=() measured_s=0 work=0 idle_gpu_s=0 idle_s=0 peak=-1 capacity=-1
}

# Adds the rows in $own as the sample of second $1. They stand for the time since the last sample,
# but for no more than two of the longest pauses.
add_sample() {
    local at=$1 span=$(($1 - last_at)) gpu known=0 sum=0 idle=0 fullest=-1
    local number='^(0|[1-9][0-9]{0,8})$'

    ((span > 0 && ${#own[@]} > 0)) || return 1
    ((span > 2 * LONGEST_PAUSE)) && span=$((2 * LONGEST_PAUSE))
    for gpu in "${!own[@]}"; do
        local utilisation used total

        read -r _ _ utilisation used total _ <<<"${own[gpu]}"
        [[ $used =~ $number ]] && ((used > fullest)) && fullest=$used
        [[ $total =~ $number ]] && ((total > capacity)) && capacity=$total
        if [[ $utilisation =~ $number ]] && ((utilisation <= 100)); then
            ((known++, sum += utilisation))
            ((utilisation < BUSY)) && ((++idle)) && continue
        fi
        ever_busy[gpu]=1 # busy, or its utilisation is unknown
    done
    ((known > 0)) || span=0
    sum=$((known > 0 ? sum * span / known : 0))
    ((last_at = at, measured_s += span, work += sum, idle_gpu_s += idle * span))
    idle_s=$((idle == ${#own[@]} ? idle_s + span : 0))
    ((${#own[@]} > watched)) && watched=${#own[@]}
    ((fullest > peak)) && peak=$fullest
    while ((at > slot_s * MOST_SAMPLES)); do halve_series; done
    add_to_series "$at" "$span" "$sum" "$fullest"
    return 0
}

# Prints the rounded mean of $1 percent-seconds over $2 seconds.
print_mean() { if (($2 > 0)); then printf %d $((($1 + $2 / 2) / $2)); else printf null; fi; }

print_record() {
    local slot comma=

    printf '{"gpus":%d,"gpus_used":%d,"measured_s":%d,"idle_gpu_s":%d,"idle_s":%d,' \
        "$watched" "${#ever_busy[@]}" "$measured_s" "$idle_gpu_s" "$idle_s"
    printf '"peak_memory_mib":%s,"memory_mib":%s,"utilisation":' "${peak/-1/null}" \
        "${capacity/-1/null}"
    print_mean "$work" "$measured_s"
    printf ',"samples":['
    for slot in "${!slot_at[@]}"; do
        printf '%s{"at_s":%d,"memory_mib":%s,"utilisation":' "$comma" "${slot_at[slot]}" \
            "${slot_memory[slot]:-null}"
        print_mean "${slot_work[slot]}" "${slot_measured[slot]}"
        printf '}'
        comma=,
    done
    echo ']}'
}

# Takes the sample of second $2 for a job with $1 GPUs on this node.
take_sample() {
    local rows=() own=() answer

    if [[ ${CUDA_VISIBLE_DEVICES-} == MIG-* ]]; then list_slices; else list_gpus; fi
    pick_own "$1"
    add_sample "$2"
}

# Keeps the record of $1 GPUs in the file $2, until it is sent SIGTERM or the wrapper is gone.
# Run it in the background. It samples often at first, so that a short job has a record too. In a
# pack of $3 tasks it starts that many times slower, so that together they sample like one job. With
# a file $4, it first writes there what those GPUs are.
sample_gpus() {
    local began=$SECONDS pause hung

    trap '' USR1 USR2
    true & # sets $!, so that the trap cannot kill a background process of the wrapper's
    trap 'kill -KILL $!' EXIT # the sleep or nvidia-smi
    [[ ${4-} ]] && print_devices "$1" >"$4.new" && mv -f "$4.new" "$4"
    start_record
    while kill -0 $$; do
        pause=$(($3 + (SECONDS - began) / 10))
        sleep $((pause > 0 && pause < LONGEST_PAUSE ? pause : LONGEST_PAUSE)) &
        wait $!
        take_sample "$1" $((SECONDS - began)) && print_record >"$2.new" && mv -f "$2.new" "$2"
    done
}
