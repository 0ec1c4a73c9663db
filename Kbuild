# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
obj-m := zroce.o

zroce-y := kernel/datapath.o kernel/main.o kernel/trace.o
zroce-y += $(addprefix kernel/rxe/, commands.o ring.o slot.o)
zroce-y += $(addprefix kernel/verbs/, advise.o ah.o context.o counters.o cq.o debugfs.o device.o \
	   dm.o dmabuf.o faults.o gid.o mapping.o methods.o mr.o objects.o port.o post.o qp.o \
	   qp_attr.o query.o refusal.o settings.o srq.o sysfs.o)
zroce-y += $(addprefix kernel/transport/, coalesce.o control.o explain.o poller.o \
	   requester/explain.o responder/explain.o responder/mcast.o responder/paging.o \
	   responder/xrc.o runqueue.o worst_case.o)
zroce-y += $(addprefix kernel/wire/, address.o icrc.o membership.o netns.o opcodes.o packet.o \
	   peer.o route.o scratch.o socket.o vlan.o)
zroce-y += $(addprefix kernel/queue/, abi.o counter.o cq.o request.o rq.o sq.o)
zroce-y += kernel/memory/pager.o kernel/memory/region.o
zroce-y += $(addprefix kernel/why/, proc.o record.o suspect.o words.o)
zroce-$(CONFIG_INFINIBAND_ON_DEMAND_PAGING) += kernel/memory/mirror.o
zroce-$(CONFIG_PREEMPT_RT) += kernel/cpu_lock.o
zroce-$(CONFIG_X86_64) += kernel/wire/crc_x86.o

# The drop-in for rxe. Only "make install-rxe" installs it.
ifneq ($(CONFIG_RDMA_RXE),y)
obj-m += rdma_rxe.o
rdma_rxe-y := kernel/rdma_rxe.o
endif

ccflags-y := -I$(src)/kernel -I$(src)/uapi -I$(obj)/probes -include $(src)/kernel/compat.h
# guard() is a declaration, which kernels before 6.5 allow only at the head of a block.
ccflags-y += -Wno-declaration-after-statement

# Each case of probes.c that compiles becomes a HAVE_ macro for compat.h.
probes := $(shell sed -n 's/^.*if defined(PROBE_\([A-Z0-9_]*\)).*/\1/p' $(src)/kernel/probes.c)
probe-results := $(addprefix $(obj)/probes/, $(probes))
probe-flags = $(NOSTDINC_FLAGS) $(LINUXINCLUDE) -include $(srctree)/include/linux/compiler_types.h \
	      $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) -DMODULE -DKBUILD_MODNAME='"zroce"' \
	      -Werror=incompatible-pointer-types -Werror=implicit-function-declaration -fsyntax-only

# First and alone, so that an unfit kernel gets one error.
$(obj)/probes/requirements: $(src)/kernel/probes.c
	$(Q)$(CC) $(probe-flags) -DREQUIREMENTS $<
	$(Q)mkdir -p $(@D) && touch $@

$(probe-results): $(obj)/probes/%: $(src)/kernel/probes.c $(obj)/probes/requirements
	$(Q)if $(CC) $(probe-flags) -DPROBE_$* $< 2>/dev/null; then echo '#define HAVE_$*'; fi >$@

$(obj)/probes/probes.h: $(probe-results)
	$(Q)cat $^ >$@

$(addprefix $(obj)/, $(zroce-y) $(rdma_rxe-y)): $(obj)/probes/probes.h

clean-files := probes
