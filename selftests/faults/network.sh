#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# A checked mix over a network that loses, reorders, duplicates, corrupts and
# delays: whole batches and single packets, with and without the extension.
. selftests/faults/common/lib.sh

# over NAME batches EXTENSION IP-VERSION ARGUMENT...
over() {
	check "set up $1" batches "$2" && set_both extension "$3" &&
		program "$1" network "${@:5}" "zr0/$4" "zr1/$4"
}

check "set up" switched_pair || finish
over "plain RC, by the batch" on 0 4
over "plain RC, by the packet" off 0 6 -t 'mix*'
over "extension, by the batch" on 1 6
over "extension, by the packet" off 1 4 -t 'mix*'
finish
