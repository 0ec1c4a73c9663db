# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
#   make [KDIR=headers]          the module, the provider and the tools
#   make test [T=group[/name]]   the selftests, in a guest [KERNEL=6.1|6.12|7.3]
#   make guest                   build all that the selftests need
#   make bench                   the benchmarks, in a guest

KDIR ?= /lib/modules/$(shell uname -r)/build
KERNEL ?= 6.12

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror
MAKEFLAGS += --no-print-directory

.PHONY: all module provider guest setup test bench clean
.DELETE_ON_ERROR:

all: module provider

module:
	@ko=$$(tools/guest/module.sh $(KDIR) .) && cp $$ko zroce.ko

provider:
ifdef PREFIX
	@$(MAKE) -C providers/zroce O=$(CURDIR)/build/prefix install
else
	@$(MAKE) -C providers/zroce O=$(CURDIR)/build
endif

include selftests/Makefile
include $(wildcard tools/*/build.mk)

guest: provider $(PROGRAMS) $(BENCH_PROGRAMS)
	@[ ! -e Kbuild ] || { kernel=$$(tools/guest/kernel.sh $(KERNEL)) && tools/guest/module.sh $$kernel . >/dev/null; } # EARLY

test:
	@tools/guest/packages.sh tools/guest/packages $(TEST_PACKAGES)
	@$(MAKE) -j$$(nproc) provider $(PROGRAMS) $(BENCH_PROGRAMS)
	@KERNEL=$(KERNEL) selftests/run.sh $(T)

bench:
	@tools/guest/packages.sh tools/guest/packages $(wildcard tools/bench/packages)
	@$(MAKE) -j$$(nproc) guest
	@KERNEL=$(KERNEL) tools/bench/bench $(B)

clean:
	rm -rf build zroce.ko
