# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Only this group needs Open MPI, so the others build without it.
ifeq ($(shell command -v mpicc.openmpi),)
PROGRAMS := $(filter-out %/allreduce,$(PROGRAMS))
endif

build/selftests/apps/allreduce: selftests/apps/allreduce.c
	@echo "  CC      $<"
	@mkdir -p $(@D)
	@mpicc.openmpi $(WARNINGS) $(CFLAGS) -o $@ $<
