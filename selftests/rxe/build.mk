# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

# The flags and the shim are those of the fuzz group.
build/fuzz/rxe_slot: selftests/rxe/targets/slot.c kernel/rxe/slot.c kernel/queue/request.c \
		kernel/rxe/slot.h $(FUZZ_HEADERS)
	@mkdir -p $(@D)
	@clang $(FUZZ_FLAGS) -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
		-o $@ $(filter %.c,$^)
