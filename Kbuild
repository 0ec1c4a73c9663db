# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
obj-m := zroce.o

zroce-y := kernel/main.o kernel/trace.o
zroce-y += $(addprefix kernel/rxe/, commands.o ring.o slot.o)
zroce-y += $(addprefix kernel/verbs/, ah.o context.o counters.o cq.o debugfs.o device.o dmabuf.o \
	   gid.o mapping.o mr.o port.o post.o qp.o settings.o srq.o sysfs.o)
zroce-y += $(addprefix kernel/transport/, completion.o congestion.o control.o engine.o \
	   extension.o payload.o poller.o predictor.o timer.o)
zroce-y += $(addprefix kernel/transport/requester/, coalesce.o completer.o loopback.o \
	   packetize.o requester.o transmit.o wqe.o)
zroce-y += $(addprefix kernel/transport/responder/, ack.o error.o execute.o mcast.o recv.o \
	   reply.o responder.o ud.o)
zroce-y += $(addprefix kernel/transport/recovery/, cwnd.o dcqcn.o gso_fallback.o multipath.o \
	   pacer.o reorder.o retry.o rtt.o scoreboard.o)
zroce-y += $(addprefix kernel/wire/, address.o headers.o icrc.o membership.o netns.o opcodes.o \
	   outer.o packet.o route.o rx.o scratch.o socket.o tx.o vlan.o)
zroce-y += $(addprefix kernel/queue/, abi.o counter.o cq.o request.o rq.o sq.o)
zroce-y += $(addprefix kernel/memory/, cursor.o region.o zerocopy.o)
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
