#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# gpu.sh [required]: CUDA kernels drive the driver's transport, which runs in real time in their
# process. They run on CPU threads, and then on a GPU if there is one. "make gpu" says "required",
# which leaves out the CPU threads and fails without a GPU.
. "$(dirname "$0")/../lib.sh"
required=${1:-}

# report NAME COMMAND...: a check whose figures are shown.
report() { check "$1" noting timeout 120 "${@:2}"; }

noting() {
	local line

	"$@" | while IFS= read -r line; do note "$line"; done
	return "${PIPESTATUS[0]}"
}

# all_tests WHERE PROGRAM
all_tests() {
	local word
	local -x CPU_CUDA_JITTER=$((${ZROCE_SEED:-0} + 1))

	report "$1: the device" "$2" device
	for word in thread warp lanes block; do
		report "$1: 16,000 threads finish on 128 slots, by $word" "$2" finish $word
	done
	report "$1: no count is lost" "$2" counts
	report "$1: allreduce" "$2" allreduce
	report "$1: triggered broadcast" "$2" broadcast
	CPU_CUDA_JITTER=0
	for word in doorbell trigger; do
		report "$1: latency from a $word" "$2" latency $word
	done
	for word in warp block thread turns; do
		report "$1: posts a second, by $word" "$2" rate $word
	done
}

# no_gpu WHY
no_gpu() {
	if [ -n "$required" ]; then
		fail "nothing ran on a GPU: $1"
	else
		skip GPU "$1"
	fi
	finish
}

if [ -z "$required" ]; then
	all_tests "CPU threads" build/accel/on_cpu
	for threads in 1 125; do
		report "16,000 threads finish, $threads of their 125 blocks at a time" \
			env CPU_CUDA_THREADS=$threads build/accel/on_cpu finish warp
	done
fi

command -v "${NVCC:-nvcc}" >/dev/null || no_gpu "no nvcc"
check "the tests build with nvcc" make -s -j"${JOBS:-$(nproc)}" build/accel/on_gpu || finish
[ -n "$required" ] || check "so does the example" make -s cuda-examples
status=0
why=$(build/accel/on_gpu device) || status=$?
((status != 4)) || no_gpu "$why"
all_tests GPU build/accel/on_gpu
finish
