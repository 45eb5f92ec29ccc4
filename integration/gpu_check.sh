#!/usr/bin/env bash
# Runs the kernel tests and the replay benchmark on this machine's GPU.
# Needs Python 3.11+, CuPy, pyarrow, NumPy and pytest: no Java, C++ compiler or network.
#
# Usage: integration/gpu_check.sh [DEVICE [ROWS]]
set -uo pipefail
cd "$(dirname "$0")/.." || exit

python=${PYTHON:-python3}
export PYTHONPATH="$PWD${PYTHONPATH:+:$PYTHONPATH}" PYTHONUNBUFFERED=1

find_gpu='
import sys
from spark_gpu.device import DeviceError, open_device
for name in ("cuda", "rocm"):
    try:
        print(open_device(name).name)
        break
    except DeviceError as error:
        print(error, file=sys.stderr)
else:
    sys.exit("No GPU to check. To try this script without one, give it the device: host.")
'
device=${1:-$("$python" -c "$find_gpu")} || exit

# Compiling takes most of the time, so use several cores where pytest can.
workers=()
if "$python" -c 'import xdist' 2>/dev/null; then
  workers=(--numprocesses=auto --maxprocesses=8)
fi

status=0
"$python" -m pytest --quiet tests --ignore=tests/worker --device "$device" --no-vendors \
  "${workers[@]}" || status=1
"$python" -m benchmarks.replay --device "$device" --rows "${2:-20000000}" || status=1
exit "$status"
