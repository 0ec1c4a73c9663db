# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

FAULTS_COMMON := $(patsubst %.c,build/%.o,$(wildcard selftests/faults/common/*.c))

$(filter build/selftests/faults/% build/selftests/debug/%,$(PROGRAMS)): $(FAULTS_COMMON)
-include $(FAULTS_COMMON:.o=.d)
