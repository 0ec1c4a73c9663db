#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Steady traffic on simulated networks. Time is virtual, so the figures repeat exactly.
. "$(dirname "$0")/../lib.sh"

# holds CONDITION OPTION...: CONDITION is arithmetic on the figures. One that is absent is 0.
holds() (
	figures=$(build/sim/sim scenario "${@:2}") || exit
	echo "${figures//$'\n'/ }"
	# shellcheck disable=SC2086
	declare $figures
	((${dead_qps:?} == 0 && ($1)))
)

check "one QP fills 100 Gbit/s" holds 'goodput_percent >= 95 && !tx_resent_packets' \
	mbps=100000 mtu=4096 size=2000000 rtt_us=20 queue_kb=2048 warm_up_ms=2 ms=5
check "1% loss resends only what was lost" \
	holds 'goodput_percent >= 85 && tx_resent_packets * 80 < tx_packets' \
	others_mbps=1000 loss_ppm=10000 warm_up_ms=50 ms=100
for read in 0 1; do
	check "a loss in the first round trip costs little, read=$read" \
		holds 'tx_resent_packets * 25 < tx_packets' read=$read qps=8 others_mbps=1000 \
		queue_kb=8192 loss_ppm=10000 warm_up_ms=0 ms=20
	check "plain RC does not sit out its ACK timeout at 5% loss, read=$read" \
		holds 'goodput_percent >= 20' read=$read extension=0 others_mbps=1000 \
		loss_ppm=50000 ms=200
done
for read in 0 1; do
	long=(read="$read" size=1048576 depth=16)
	check "one QP fills 100 Gbit/s at 1 ms, read=$read" \
		holds 'goodput_percent >= 90 && !tx_resent_packets' "${long[@]}" depth=32 \
		mbps=100000 mtu=4096 rtt_us=1000 queue_kb=16384 warm_up_ms=18 ms=3
	check "and 1 Gbit/s at 40 ms, with a quarter more in the queue, read=$read" \
		holds 'goodput_percent >= 90 && largest_window < 6000' "${long[@]}" \
		rtt_us=40000 queue_kb=8192 warm_up_ms=700 ms=120
	check "overshooting a short queue resends little more than was lost, read=$read" \
		holds 'switch_drops > 1000 && tx_resent_packets * 4 < switch_drops * 5 &&
		       !local_ack_timeout_err && !paths_retired && largest_window > 1500' \
		"${long[@]}" reverse=$read rtt_us=40000 warm_up_ms=600 ms=300
done
check "a READ's chunks share one place in the responder's queue" \
	holds 'goodput_percent >= 90 && !rx_drop_replies_full' read=1 rd_atomic=2 size=2000000 \
	rtt_us=10000 warm_up_ms=200 ms=100
check "the responses to many READs share a batch" \
	holds 'rx_batched_packets * 10 > rx_packets * 9' \
	read=1 size=4096 depth=64 mbps=100000 warm_up_ms=1 ms=1
check "version 1 keeps to its window" holds 'largest_window == 256' extension_version=1 \
	rtt_us=10000 size=2000000 warm_up_ms=0 ms=100
check "so does a short path, whatever its queue takes" holds 'largest_window == 256' \
	queue_kb=8192 size=2000000 warm_up_ms=0 ms=50
check "ECN shares a port fairly" holds 'goodput_percent >= 85 && fairness_percent >= 95' \
	hosts=4 qps=4 ecn_kb=64 rtt_us=200 ms=200
check "no CNP cuts a QP below its least rate" \
	holds 'rp_cnp_handled && switch_drops && goodput_percent >= 90' \
	hosts=4 qps=4 ecn_kb=64 rtt_us=200 warm_up_ms=50 ms=50 dcqcn_min_rate_mbps=1000

# every_seed CONDITION OPTION...: the seed decides which lanes meet which path, and when.
every_seed() {
	local seed

	for seed in {1..8}; do
		holds "$@" seed="$seed" || return
	done
}

two_paths=(paths=2 size=65536 depth=16 offload=1 queue_kb=256)
for case in ecn_kb={0,40,80} "ecn_kb=40 read=1 reverse=1"; do
	# shellcheck disable=SC2086
	check "a path with a tenth of the rate costs the other little, $case" \
		every_seed 'goodput_percent >= 80' "${two_paths[@]}" $case mbps=100 slow_mbps=10 \
		others_mbps=2000 warm_up_ms=400 ms=750
done
check "a QP that has left a slow path soon speeds up" every_seed 'goodput_percent >= 60' \
	"${two_paths[@]}" ecn_kb=64 slow_mbps=100 warm_up_ms=50 ms=100

check "what finds no memory is counted, and sent later" \
	holds 'tx_drop_no_memory && !switch_drops && !rx_held_packets && goodput_percent >= 90' \
	others_mbps=1000 alloc_fail_ppm=50000 warm_up_ms=20 ms=50
check "a peer that takes no batches is found" \
	holds 'batching_abandoned == 1 && goodput_percent >= 80' offload=4 warm_up_ms=0 ms=1500
check "so is one that stops taking them" \
	holds 'batching_abandoned == 1 && goodput_percent >= 80' then_offload=4 warm_up_ms=20 ms=1500
check "a NIC that does not number a batch loses nothing" \
	holds 'goodput_percent >= 90 && !rx_drop_bad_icrc' uc=1 offload=3 others_mbps=1000 \
	warm_up_ms=5 ms=20
for nic in features=1 "features=3 gso_segs=6" "features=3 gso_kb=24"; do
	# shellcheck disable=SC2086
	check "a NIC with $nic can take each batch whole" \
		holds 'tx_zerocopy_bytes && !unfit_batches && tx_packets > 3 * tx_batches' \
		$nic mtu=4096 warm_up_ms=5 ms=10
done
check "short packets stay off the vector unit" holds 'tx_packets && !fpu_entries' \
	size=64 warm_up_ms=0 ms=5

# icrc is 0 for auto, 1 for always and 2 for udp.
brief=(others_mbps=1000 warm_up_ms=5 ms=50)
all='tx_sealed_packets * 100 > tx_packets * 99 && !rx_drop_sealed'
check "with no wire there is no ICRC" holds "$all" wired=0 "${brief[@]}"
check "unless icrc is always" holds '!tx_sealed_packets' wired=0 icrc=1 "${brief[@]}"
check "a wire has one from the start" holds '!tx_sealed_packets' "${brief[@]}" warm_up_ms=0
check "unless icrc is udp" holds "$all" icrc=2 "${brief[@]}"
for case in {read=0,read=1}\ then_wired={1,2,3}; do
	# shellcheck disable=SC2086
	check "a new wire is noticed, $case" holds 'tx_sealed_packets * 10 < tx_packets &&
		!local_ack_timeout_err && goodput_percent >= 70' wired=0 $case "${brief[@]}"
done

check "a work item that never runs stalls nothing" holds 'goodput_percent >= 90' \
	work_delay_us=4000000 size=2000000 warm_up_ms=20 ms=50

for ecn_kb in 0 100; do
	check "incast of 64 QPs, marking at $ecn_kb KiB" \
		holds 'goodput_percent >= 85 && !batching_abandoned' qps=64 ecn_kb=$ecn_kb ms=300
	check "incast of 1,000 QPs, marking at $ecn_kb KiB" \
		holds 'goodput_percent >= 85 && !batching_abandoned' hosts=10 qps=1000 size=65536 \
		ecn_kb=$ecn_kb warm_up_ms=600 ms=300
done
check "incast of 1,000 QPs of plain RC" holds 'goodput_percent >= 85' extension=0 \
	hosts=10 qps=1000 size=65536 warm_up_ms=600 ms=300
check "incast of READ responses" holds 'goodput_percent >= 85' qps=64 read=1 reverse=1 ms=300
check "batches return when the bottleneck goes" holds 'tx_packets < 16 * tx_batches' \
	qps=64 then_mbps=10000 ms=100
for extension in 0 1; do
	check "500 READs wait for the responder's link with no retry, extension=$extension" \
		holds 'goodput_percent >= 90 && !local_ack_timeout_err && longest_host_wait_us < 5000' \
		read=1 qps=500 extension=$extension warm_up_ms=50 ms=200
done
check "UC does not overrun its own host's queue" \
	holds 'goodput_percent >= 90 && !tx_drop_queue_full && longest_host_wait_us < 5000' \
	uc=1 qps=16 others_mbps=1000 warm_up_ms=50 ms=50
finish
