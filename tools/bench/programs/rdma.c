// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A flow over RC, which sleeps on a completion channel when it has nothing to do. */
#include <stdlib.h>

#include "flow.h"

struct end {
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	struct ibv_qp **qps;
};

static struct end near, far;
static struct ibv_send_wr *requests;	/* one for each slot, built once */
static uint32_t *idle_groups, idle_count, next_qp;

static void open_end(struct end *end, struct host *host, const struct flow *flow)
{
	uint32_t receives = end == &far && flow->operation == OP_SEND ? flow->depth : 1;

	host_open(host);
	end->cq = host_cq(host, 2 * flow->depth);
	end->mr = host_region(host, slot_offset(flow, 2 * flow->depth));
	end->qps = must(calloc(flow->qps, sizeof(*end->qps)));
	for (uint32_t i = 0; i < flow->qps; i++)
		end->qps[i] = host_qp(host, end->cq, end == &near ? flow->depth : 1, receives);
}

static void connect_ends(const struct flow *flow)
{
	host_enter(&flow->far);
	for (uint32_t i = 0; i < flow->qps; i++)
		host_connect(&flow->far, far.qps[i], &flow->near, near.qps[i]->qp_num, &flow->qos);
	host_enter(&flow->near);
	for (uint32_t i = 0; i < flow->qps; i++) {
		struct ibv_qp_rate_limit_attr limit = { .rate_limit = flow->rate_kbps };

		host_connect(&flow->near, near.qps[i], &flow->far, far.qps[i]->qp_num, &flow->qos);
		if (flow->rate_kbps)
			must_succeed(ibv_modify_qp_rate_limit(near.qps[i], &limit));
	}
}

static struct ibv_sge slot_sge(const struct flow *flow, const struct end *end, uint32_t slot)
{
	return (struct ibv_sge) {
		.addr = (uintptr_t)end->mr->addr + slot_offset(flow, slot),
		.length = flow->size,
		.lkey = end->mr->lkey,
	};
}

static void build_requests(const struct flow *flow)
{
	static const enum ibv_wr_opcode opcodes[OP_ROUND_TRIP + 1] = {
		[OP_WRITE] = IBV_WR_RDMA_WRITE,
		[OP_READ] = IBV_WR_RDMA_READ,
		[OP_SEND] = IBV_WR_SEND,
	};
	struct ibv_sge *sges = must(calloc(flow->depth, sizeof(*sges)));

	requests = must(calloc(flow->depth, sizeof(*requests)));
	idle_groups = must(calloc(flow->depth, sizeof(*idle_groups)));
	for (uint32_t slot = 0; slot < flow->depth; slot++) {
		sges[slot] = slot_sge(flow, &near, slot);
		requests[slot] = (struct ibv_send_wr) {
			.wr_id = slot - slot % flow->group,
			.next = (slot + 1) % flow->chain ? &requests[slot + 1] : NULL,
			.sg_list = &sges[slot],
			.num_sge = 1,
			.opcode = opcodes[flow->operation],
			.send_flags = (slot + 1) % flow->group ? 0 : IBV_SEND_SIGNALED,
			.wr.rdma.remote_addr = slot_sge(flow, &far, slot).addr,
			.wr.rdma.rkey = far.mr->rkey,
		};
		if (slot % flow->group == 0)
			idle_groups[idle_count++] = slot;
	}
}

static void rdma_open(struct flow *flow)
{
	open_end(&near, &flow->near, flow);
	open_end(&far, &flow->far, flow);
	connect_ends(flow);
	build_requests(flow);
	flow->source = (flow->operation == OP_READ ? far : near).mr->addr;
	flow->sink = (flow->operation == OP_READ ? near : far).mr->addr;
	if (flow->operation == OP_ROUND_TRIP)
		flow->echo = flow->source + slot_offset(flow, flow->depth);
}

static void post_group(struct flow *flow, uint32_t first)
{
	uint32_t qp = next_qp++ % flow->qps;
	struct ibv_send_wr *bad;

	for (uint32_t slot = first; slot < first + flow->group; slot++) {
		stamp_slot(flow, slot);
		if (flow->operation == OP_SEND)
			post_receive(far.qps[qp], slot_sge(flow, &far, slot));
	}
	for (uint32_t slot = first; slot < first + flow->group; slot += flow->chain)
		must_succeed(ibv_post_send(near.qps[qp], &requests[slot], &bad));
}

static void take_completions(const struct end *end, uint32_t count)
{
	struct ibv_wc wc[16];

	while (count)
		count -= await(end->cq, wc, count < 16 ? count : 16);
}

static void rdma_stream(struct flow *flow, uint64_t limit)
{
	struct ibv_wc wc[16];
	int count;

	while (idle_count && flow->posted < limit)
		post_group(flow, idle_groups[--idle_count]);
	count = await(near.cq, wc, 16);
	if (flow->operation == OP_SEND)
		take_completions(&far, count * flow->group);
	for (int i = 0; i < count; i++) {
		size_t offset = slot_offset(flow, wc[i].wr_id);

		if (flow->check_each) {
			check_bytes(flow, flow->sink, offset, slot_offset(flow, flow->group));
			memset(flow->sink + offset, 0, slot_offset(flow, flow->group));
		}
		idle_groups[idle_count++] = wc[i].wr_id;
		flow->completed += flow->group;
	}
}

static void rdma_round_trip(struct flow *flow)
{
	stamp_slot(flow, 0);
	post_receive(far.qps[0], slot_sge(flow, &far, 0));
	post_receive(near.qps[0], slot_sge(flow, &near, flow->depth));
	post_send(near.qps[0], slot_sge(flow, &near, 0));
	if (flow->await_sends)
		take_completions(&near, 1);
	take_completions(&far, 1);
	post_send(far.qps[0], slot_sge(flow, &far, 0));
	if (flow->await_sends) {
		take_completions(&far, 1);
		take_completions(&near, 1);
	} else {
		take_completions(&near, 2);
		take_completions(&far, 1);
	}
	flow->completed++;
}

const struct transport rdma_transport = { rdma_open, rdma_stream, rdma_round_trip };
