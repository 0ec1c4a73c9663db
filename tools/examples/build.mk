# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

EXAMPLES := $(addprefix build/tools/examples/,allreduce broadcast posting)
PROGRAMS += $(EXAMPLES)

$(EXAMPLES): %: %.o $(addprefix build/tools/examples/,host.o ring.o stand_in.o)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TEST_LDLIBS) $(LDLIBS)

.PHONY: examples
examples: $(EXAMPLES)
