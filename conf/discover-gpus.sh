#!/usr/bin/env bash
# Tells Spark which NVIDIA or AMD GPUs this process can see. docs/cluster.md has the settings.
# An address counts the visible GPUs from 0, as CUDA and HIP do.
set -uo pipefail

# listed PATTERN COMMAND...: how many lines of the command's output describe a GPU.
listed() {
  "${@:2}" 2>/dev/null | grep -cE "$1"
}

# visible COUNT VARIABLE: how many of COUNT GPUs the variable shows, if it is set.
visible() {
  local shown=0 entries entry
  if [[ -z ${!2+set} ]]; then
    echo "$1"
    return
  fi
  IFS=', ' read -ra entries <<<"${!2}"
  for entry in ${entries[@]+"${entries[@]}"}; do
    # Both runtimes stop at the first entry that names no GPU.
    if [[ $entry =~ ^[0-9]+$ ]]; then
      ((10#$entry < $1)) || break
    else
      [[ $entry == GPU-* || $entry == MIG-* ]] || break
    fi
    shown=$((shown + 1))
  done
  echo "$shown"
}

count=$(listed '^[0-9]+\s*$' nvidia-smi --query-gpu=index --format=csv,noheader)
if ((count > 0)); then
  count=$(visible "$count" CUDA_VISIBLE_DEVICES)
else
  PATH=$PATH:${ROCM_PATH:-/opt/rocm}/bin
  count=$(listed '^[0-9]+,' amd-smi list --csv)
  ((count > 0)) || count=$(listed '^card[0-9]+,' rocm-smi --showid --csv)
  if ((count > 0)); then
    count=$(visible "$count" ROCR_VISIBLE_DEVICES)
    hip_variable=${HIP_VISIBLE_DEVICES+HIP_VISIBLE_DEVICES}
    count=$(visible "$count" "${hip_variable:-CUDA_VISIBLE_DEVICES}")
  fi
fi

addresses=
for ((gpu = 0; gpu < count; gpu++)); do
  addresses+="${addresses:+, }\"$gpu\""
done
echo "{\"name\": \"gpu\", \"addresses\": [$addresses]}"
