# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

build/selftests/install/preemption: $(FAULTS_COMMON)
