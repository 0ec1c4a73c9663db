# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

EXAMPLES := $(addprefix build/tools/examples/,allreduce broadcast posting)
PROGRAMS += $(EXAMPLES)

$(EXAMPLES): %: %.o $(addprefix build/tools/examples/,host.o ring.o stand_in.o)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TEST_LDLIBS) $(LDLIBS)

build/tools/examples/allreduce: build/tools/examples/allreduce_stand_in.o

build/tools/examples/allreduce_cuda: $(addprefix build/tools/examples/,allreduce.o host.o ring.o) \
		build/cuda/tools/examples/allreduce_cuda.o
	@$(NVCC) $(NVCC_FLAGS) -o $@ $^ -Lbuild/lib -Xlinker -rpath,'$$ORIGIN/../../lib' \
		-lzroce -libverbs

.PHONY: examples cuda-examples
examples: $(EXAMPLES)
cuda-examples: build/tools/examples/allreduce_cuda
