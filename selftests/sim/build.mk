# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The simulator: the driver's own sources, on a shim that stands in for the kernel.

SIM_DRIVER := $(wildcard kernel/transport/*.c kernel/transport/*/*.c) \
	$(filter-out %/cm.c %/stale.c,$(wildcard kernel/check/*.c kernel/memory/*.c)) \
	$(addprefix kernel/queue/,counter.c cq.c request.c rq.c sq.c) \
	$(addprefix kernel/wire/,headers.c icrc.c outer.c packet.c peer.c rx.c scratch.c tx.c) \
	kernel/sched/runqueue.c kernel/wire/zerocopy.c \
	$(addprefix kernel/why/,notes.c record.c words.c)
SIM_SOURCES := $(SIM_DRIVER) $(wildcard selftests/sim/shim/*.c selftests/sim/src/*.c) \
	$(CRC_ROUTINES)
SIM_OBJECTS := $(patsubst %,build/sim/%.o,$(SIM_SOURCES) $(wildcard selftests/sim/cases/*.c))

SIM_CHECKS := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
SIM_FLAGS := -g1 $(SIM_CHECKS) -fno-strict-aliasing \
	-fno-strict-overflow $(WARNINGS) -Wno-unused-parameter -Wno-sign-compare \
	-Wno-missing-field-initializers -Wno-maybe-uninitialized -D_GNU_SOURCE -Ibuild/sim/empty \
	-Ikernel -Iuapi

# The shim is included first, so the kernel's headers need only exist.
SIM_REAL_HEADERS := linux/(in6|ioctl|ip|ipv6|linkage|swab|types|udp)\.h
build/sim/empty/.made: $(SIM_DRIVER) $(wildcard kernel/*.h kernel/*/*.h kernel/*/*/*.h)
	@for header in compat.h unaligned.h $$(sed -n 's/^#include <\(.*\)>/\1/p' $^ | sort -u | \
			grep -Evx '$(SIM_REAL_HEADERS)|asm/byteorder.h'); do \
		[ -e $(@D)/$$header ] || install -D -m644 /dev/null $(@D)/$$header; \
	done
	@touch $@

build/sim/%.c.o: %.c | build/sim/empty/.made
	@mkdir -p $(@D)
	@$(CC) $(SIM_FLAGS) -include selftests/sim/shim/rdma.h -MMD -MP -c -o $@ $<

build/sim/%.S.o: %.S
	@mkdir -p $(@D)
	@$(CC) -Iselftests/fuzz/shim -Wa,--noexecstack -c -o $@ $<

build/sim/sim: $(SIM_OBJECTS)
	@echo "  LD      $@"
	@$(CC) $(SIM_FLAGS) -o $@ $^ -lz

PROGRAMS += build/sim/sim
-include $(SIM_OBJECTS:.o=.d)
