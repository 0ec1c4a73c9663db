# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Building the tests, for the top Makefile. Each GROUP/NAME.c becomes build/selftests/GROUP/NAME.
# A group's build.mk may change PROGRAMS, add rules, or add objects to a program.

TEST_LIB := $(patsubst %.c,build/%.o,$(wildcard selftests/lib/*.c))
PROGRAMS := $(patsubst %.c,build/%,$(filter-out selftests/lib/%,$(wildcard selftests/*/*.c)))

TEST_CPPFLAGS := -D_GNU_SOURCE -Iselftests -Iselftests/lib -Iuapi -Ibuild/include
# An installed copy has no build/lib, and so takes the host's libzroce.
TEST_LDLIBS = -Lbuild/lib -Wl,-rpath,'$$ORIGIN/../../lib' -Wl,--as-needed \
	-lzroce -lrdmacm -libverbs -lm -pthread

build/%.o: %.c | provider
	@echo "  CC      $<"
	@mkdir -p $(@D)
	@$(CC) $(TEST_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) -MMD -MP -c -o $@ $<

build/selftests/%: build/selftests/%.o $(TEST_LIB)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(TEST_LDLIBS) $(LDLIBS)

.PRECIOUS: build/%.o

include $(wildcard selftests/*/build.mk)
-include $(wildcard build/selftests/*/*.d build/tools/*/*.d)
