#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# zroce run as a test cluster: separate hosts, shaped links, and what is at hand inside.
. selftests/lib.sh
. selftests/install/helpers.sh

# inside SCENE OPTION...: that scene of guest/cluster.sh.
inside() {
	env PATH=/usr/bin:/bin tools/zroce run --kernel "${KERNEL:-6.12}" --cpus 1 "${@:2}" -- \
		selftests/install/guest/cluster.sh "$1"
}

subtests "--as-rxe" inside commands --as-rxe
check "both ends on one device pass, and are told so" says 0 '^zroce: no RDMA packet.*--isolate' inside shared
subtests "--isolate" inside isolated --isolate --hosts 3
subtests "shaped" inside shaped --isolate --loss 10% --delay 20ms --rate 2mbit
finish
