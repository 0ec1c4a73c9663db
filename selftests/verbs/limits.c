// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Each advertised limit is accepted and works, and one more is refused. */
#include <fcntl.h>
#include <sys/mman.h>

#include "../lib/test.h"

#define MAX_INLINE 512
#define MAX_MESSAGE (2048 * MIB)

TEST(the_limits_are_the_documented_ones)
{
	const struct ibv_device_attr *max = &a->limits;
	struct ibv_port_attr port;

	expect(max->max_qp == 65536 && max->max_cq == 65536 && max->max_srq == 65536);
	expect(max->max_pd == 65536 && max->max_ah == 65536 && max->max_mw == 65536);
	expect(max->max_mr == 131072 && max->max_cqe == 4194304);
	expect(max->max_qp_wr == 32768 && max->max_srq_wr == 32768);
	expect(max->max_sge == 32 && max->max_sge_rd == 32 && max->max_srq_sge == 32);
	expect(max->max_qp_rd_atom == 128 && max->max_qp_init_rd_atom == 128);
	ok(ibv_query_port(a->context, 1, &port));
	expect_eq(port.max_msg_sz, MAX_MESSAGE);
}

TEST(qp_sizes)
{
	const struct ibv_qp_cap most = { a->limits.max_qp_wr, a->limits.max_qp_wr,
					 a->limits.max_sge, a->limits.max_sge, MAX_INLINE };
	struct ibv_cq *cq = must(ibv_create_cq(a->context, 1, NULL, NULL, 0));
	struct ibv_qp_init_attr init = { .send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_RC };
	uint32_t *fields[] = { &init.cap.max_send_wr, &init.cap.max_recv_wr, &init.cap.max_send_sge,
			       &init.cap.max_recv_sge, &init.cap.max_inline_data };

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		init.cap = most;
		++*fields[i];
		expect(!ibv_create_qp(a->pd, &init) && errno == EINVAL);
	}
	init.cap = most;
	must(ibv_create_qp(a->pd, &init));
	expect_same(&init.cap, &most, sizeof(most));
}

TEST(full_queues)
{
	uint32_t depth = a->limits.max_qp_wr;
	struct qp *qp = qp_pair(a, b, .depth = depth, .buffer = 4 * depth);

	pattern_fill(qp->buf->data, 4 * depth, 1);
	qp_move(qp, IBV_QPS_SQD);
	for (uint32_t i = 0; i < depth; i++) {
		post(qp, .opcode = IBV_WR_SEND, .id = i, .offset = 4 * i, .length = 4);
		post_recv(qp->peer, .id = i, .offset = 4 * i, .length = 4);
	}
	expect_eq(try_post(qp, REQUEST(.opcode = IBV_WR_SEND)), ENOMEM);
	expect_eq(try_post_recv(qp->peer, REQUEST()), ENOMEM);

	qp_move(qp, IBV_QPS_RTS);
	for (uint32_t i = 0; i < depth; i++) {
		expect_wc(qp->send_cq, i, IBV_WC_SUCCESS);
		expect_wc(qp->peer->recv_cq, i, IBV_WC_SUCCESS);
	}
	expect_pattern(qp->peer->buf->data, 4 * depth, 1);
}

TEST(sges_and_inline_bytes_of_a_request)
{
	struct qp *qp = qp_pair(a, b, .sges = a->limits.max_sge, .max_inline = MAX_INLINE);
	struct ibv_sge sges[33] = {};
	struct ibv_send_wr send = { .opcode = IBV_WR_SEND, .sg_list = sges, .num_sge = 33 };
	struct ibv_recv_wr *bad, recv = { .sg_list = sges, .num_sge = 33 };

	expect_eq(try_post_wr(qp, &send), EINVAL);
	expect_eq(ibv_post_recv(qp->qp, &recv, &bad), EINVAL);
	expect_eq(try_post(qp, REQUEST(.opcode = IBV_WR_SEND, .flags = IBV_SEND_INLINE,
				       .length = MAX_INLINE + 1)), EINVAL);
	expect_transfer(qp, .opcode = IBV_WR_SEND, .flags = IBV_SEND_INLINE, .length = MAX_INLINE);

	pattern_fill(qp->buf->data, 32 * 10, 1);
	send.num_sge = 32;
	for (int i = 0; i < 32; i++)
		sges[i] = buffer_sge(qp->peer->buf, 10 * i, 10);
	recv.num_sge = 32;
	ok(ibv_post_recv(qp->peer->qp, &recv, &bad));
	for (int i = 0; i < 32; i++)
		sges[i] = buffer_sge(qp->buf, 10 * i, 10);
	ok(try_post_wr(qp, &send));
	expect_eq(expect_wc(qp->peer->recv_cq, 0, IBV_WC_SUCCESS).byte_len, 32 * 10);
	expect_pattern(qp->peer->buf->data, 32 * 10, 1);
}

TEST(srq_sizes)
{
	const struct ibv_srq_attr most = { a->limits.max_srq_wr, a->limits.max_srq_sge, 0 };
	struct ibv_srq_init_attr init[] = { { .attr = most }, { .attr = most }, { .attr = most } };
	struct qp *qp = qp_create(a, .srq = must(ibv_create_srq(a->pd, &init[0])));

	init[1].attr.max_wr++;
	init[2].attr.max_sge++;
	expect(!ibv_create_srq(a->pd, &init[1]) && errno == EINVAL);
	expect(!ibv_create_srq(a->pd, &init[2]) && errno == EINVAL);
	for (uint32_t i = 0; i < most.max_wr; i++)
		post_recv(qp, .length = 8);
	expect_eq(try_post_recv(qp, REQUEST()), ENOMEM);
}

/* Flushed receives are the quickest way to fill it. */
TEST(cq_size)
{
	struct ibv_cq *cq = must(ibv_create_cq(a->context, a->limits.max_cqe, NULL, NULL, 0));
	struct qp *qp = qp_create(a, .recv_cq = cq, .depth = KIB);
	static struct ibv_recv_wr wrs[KIB], *bad;
	static struct ibv_wc wcs[KIB];
	uint64_t id = 0;

	expect(!ibv_create_cq(a->context, a->limits.max_cqe + 1, NULL, NULL, 0) && errno == EINVAL);
	qp_move(qp, IBV_QPS_INIT);
	qp_move(qp, IBV_QPS_ERR);
	while (id < (uint64_t)a->limits.max_cqe) {
		for (size_t i = 0; i < KIB; i++)
			wrs[i] = (struct ibv_recv_wr){ .wr_id = id++, .next = &wrs[i + 1] };
		wrs[KIB - 1].next = NULL;
		bad = wrs;
		wait_until(!ibv_post_recv(qp->qp, bad, &bad));
	}
	for (id = 0; id < (uint64_t)a->limits.max_cqe;) {
		int polled;

		wait_until((polled = ibv_poll_cq(cq, KIB, wcs)));
		expect_that(polled, >, 0);
		id += polled;
		expect_eq(wcs[polled - 1].wr_id, id - 1);
	}
	expect_no_event(a);
}

TEST(reads_in_flight)
{
	struct qp *qp = qp_pair(a, b, .rd_atomic = a->limits.max_qp_rd_atom, .depth = 256);

	qp_move(qp, IBV_QPS_SQD);
	for (int i = 0; i < 256; i++)
		post(qp, .opcode = IBV_WR_ATOMIC_FETCH_AND_ADD, .id = i, .offset = 8 * i,
		     .compare_add = 1);
	qp_move(qp, IBV_QPS_RTS);
	for (int i = 0; i < 256; i++) {
		expect_wc(qp->send_cq, i, IBV_WC_SUCCESS);
		expect_eq(((uint64_t *)qp->buf->data)[i], i);
	}
}

#define PIECE (16 * MIB)

/* 2 GiB and a page in three pieces of memory: its start, its end, and one for all between. */
static struct buffer *huge_buffer(struct ibv_pd *pd)
{
	struct buffer *buf = must(malloc(sizeof(*buf)));
	int fd = memfd_create("piece", 0);

	ok(ftruncate(fd, PIECE));
	buf->length = MAX_MESSAGE + 4 * KIB;
	buf->data = map_memory(buf->length);
	for (size_t at = PIECE; at < MAX_MESSAGE - PIECE; at += PIECE)
		expect(mmap(buf->data + at, PIECE, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_FIXED | MAP_POPULATE, fd, 0) != MAP_FAILED);
	buf->mr = must(ibv_reg_mr(pd, buf->data, buf->length, ACCESS_ALL));
	return buf;
}

static const struct operation largest[] = {
	{ "write", IBV_WR_RDMA_WRITE },
	{ "send", IBV_WR_SEND },
	{ "read", IBV_WR_RDMA_READ },
};

TEST_EACH(message_size, largest)
{
	const size_t pieces[] = { 0, PIECE, MAX_MESSAGE - PIECE };
	struct buffer *local = huge_buffer(a->pd), *remote = huge_buffer(b->pd);
	struct buffer *source = row->opcode == IBV_WR_RDMA_READ ? remote : local;
	struct buffer *target = source == local ? remote : local;
	struct request request = { .opcode = row->opcode, .length = MAX_MESSAGE, .local = local,
				   .remote = remote };
	struct qp *qp = qp_pair(a, b);

	test_patience *= 10;
	for (size_t i = 0; i < ARRAY_SIZE(pieces); i++)
		pattern_fill(source->data + pieces[i], PIECE, i);
	source->data[MAX_MESSAGE] = 1;
	post_recv(qp->peer, .local = remote, .length = remote->length);
	ok(try_post(qp, &request));
	expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS);
	if (row->opcode == IBV_WR_SEND)
		expect_eq(expect_wc(qp->peer->recv_cq, 0, IBV_WC_SUCCESS).byte_len, MAX_MESSAGE);
	for (size_t i = 0; i < ARRAY_SIZE(pieces); i++)
		expect_pattern(target->data + pieces[i], PIECE, i);

	request.length++;
	ok(try_post(qp, &request));
	expect_wc(qp->send_cq, 0, IBV_WC_LOC_LEN_ERR);
	expect_zero(target->data + MAX_MESSAGE, 1);
}

static void *make_pd(struct endpoint *ep)
{
	return ibv_alloc_pd(ep->context);
}

static void *make_ah(struct endpoint *ep)
{
	/* A multicast address needs no neighbour. */
	union ibv_gid group = { .raw = { [10] = 0xff, 0xff, 239, 7, 0, 1 } };
	struct ibv_ah_attr route = endpoint_route(ep, &group);

	return ibv_create_ah(ep->pd, &route);
}

static void *make_mw(struct endpoint *ep)
{
	return ibv_alloc_mw(ep->pd, IBV_MW_TYPE_1);
}

static void *make_mr(struct endpoint *ep)
{
	static char byte;

	return ibv_reg_mr(ep->pd, &byte, 1, 0);
}

static void *make_cq(struct endpoint *ep)
{
	return ibv_create_cq(ep->context, 1, NULL, NULL, 0);
}

static void *make_srq(struct endpoint *ep)
{
	return ibv_create_srq(ep->pd, &(struct ibv_srq_init_attr){ .attr = { 1, 1, 0 } });
}

static void *make_qp(struct endpoint *ep)
{
	static struct ibv_cq *cq;

	cq = cq ?: must(make_cq(ep));
	return ibv_create_qp(ep->pd, &(struct ibv_qp_init_attr){
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { 1, 1, 1, 1, 0 },
		.qp_type = IBV_QPT_RC,
	});
}

/* The endpoint has a PD already. */
#define KIND(kind, made) { #kind, make_##kind, offsetof(struct ibv_device_attr, max_##kind), made }

static const struct {
	const char *name;
	void *(*make)(struct endpoint *ep);
	size_t limit;
	int made;
} kinds[] = {
	KIND(pd, 1), KIND(ah, 0), KIND(mw, 0), KIND(mr, 0), KIND(cq, 0), KIND(srq, 0), KIND(qp, 0),
};

/* The kernel's own objects, such as QP1, must not eat into what is advertised. */
TEST_EACH(count_of, kinds)
{
	int limit = *(int *)((char *)&a->limits + row->limit), count = row->made;

	ok(ibv_close_device(b->context));
	while (count <= limit && row->make(a))
		count++;
	expect_eq(count, limit);
	expect_eq(errno, ENOMEM);
}

TEST(what_is_absent_is_refused_and_not_advertised)
{
	struct ibv_cq *cq = must(make_cq(a));
	struct ibv_qp_init_attr raw = { .send_cq = cq, .recv_cq = cq, .cap = { 1, 1, 1, 1, 0 },
					.qp_type = IBV_QPT_RAW_PACKET };
	struct ibv_device_attr_ex device;

	ok(ibv_query_device_ex(a->context, NULL, &device));
	expect(!(a->limits.device_cap_flags & (IBV_DEVICE_AUTO_PATH_MIG |
					       IBV_DEVICE_MANAGED_FLOW_STEERING)));
	expect(!device.tm_caps.flags);
	expect(!ibv_create_qp(a->pd, &raw) && errno == EOPNOTSUPP);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
