// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* rxe's rings and commands, used behind librxe's back: abuse harms only the abuser's QP. */
#include <pthread.h>
#include <stdatomic.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_rxe.h>

#include "../faults/abuse.h"

#define DEPTH	7

/* The slots of these differ in size for a queue of four SGEs. */
enum { CQ_SHIFT = 6, RQ_SHIFT = 7, SQ_SHIFT = 9 };

struct ring {
	struct rxe_queue_buf *header;
	uint32_t count, shift;
};

struct mappings {
	void *start[64];
	size_t count;
};

static struct mappings list_mappings(void)
{
	FILE *maps = must(fopen("/proc/self/maps", "r"));
	struct mappings found = {};
	char line[512];

	while (fgets(line, sizeof(line), maps)) {
		if (!strstr(line, "/dev/infiniband/uverbs"))
			continue;
		expect_that(found.count, <, ARRAY_SIZE(found.start));
		found.start[found.count++] = (void *)strtoul(line, NULL, 16);
	}
	fclose(maps);
	return found;
}

/* The ring with such slots that librxe has mapped since @before was listed. */
static struct ring new_ring(const struct mappings *before, uint32_t shift)
{
	struct mappings now = list_mappings();

	for (size_t i = 0; i < now.count; i++) {
		struct rxe_queue_buf *header = now.start[i];
		size_t old = 0;

		while (old < before->count && before->start[old] != header)
			old++;
		if (old == before->count && header->log2_elem_size == shift)
			return (struct ring){ header, header->index_mask + 1, shift };
	}
	fail("no new ring has slots of %u bytes", 1 << shift);
}

static void *slot_of(const struct ring *ring, uint32_t index)
{
	return ring->header->data + ((index % ring->count) << ring->shift);
}

static void produce(const struct ring *ring, uint32_t count)
{
	uint32_t *index = &ring->header->producer_index;

	__atomic_store_n(index, (*index + count) % ring->count, __ATOMIC_SEQ_CST);
}

/* POST_SEND as a system call. With no request it is the doorbell. Return: an errno. */
static int post_by_command(const struct qp *qp, const struct ib_uverbs_send_wr *wr,
			   const struct ib_uverbs_sge *sge)
{
	struct ib_uverbs_post_send_resp response;
	struct ib_uverbs_post_send command = {
		.response = (uintptr_t)&response,
		.qp_handle = qp->qp->handle,
		.wr_count = !!wr,
		.sge_count = !!wr,
		.wqe_size = sizeof(*wr),
	};
	struct ib_uverbs_cmd_hdr header = { IB_USER_VERBS_CMD_POST_SEND, 0, sizeof(response) / 4 };
	char bytes[256], *end = mempcpy(bytes + sizeof(header), &command, sizeof(command));

	if (wr)
		end = mempcpy(mempcpy(end, wr, sizeof(*wr)), sge, sizeof(*sge));
	header.in_words = (end - bytes) / 4;
	memcpy(bytes, &header, sizeof(header));
	return write(qp->qp->context->cmd_fd, bytes, end - bytes) < 0 ? errno : 0;
}

static void ring_doorbell(const struct qp *qp)
{
	ok(post_by_command(qp, NULL, NULL));
}

/* A QP with its rings in view, and memory in another PD to keep from it. */
struct side {
	struct endpoint *ep;
	struct ibv_pd *pd;
	struct buffer *own, *secret;
	struct qp *qp;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct ring sq, rq, cq_ring;
};

static struct side open_side(struct endpoint *ep)
{
	struct side side = { .ep = ep, .pd = must(ibv_alloc_pd(ep->context)) };

	side.own = buffer_create(side.pd, LENGTH, ACCESS_ALL);
	side.secret = secret_create(ep);
	return side;
}

static void create_qp(struct side *side, enum ibv_qp_type type, bool shared)
{
	struct ibv_srq_init_attr init = { .attr = { DEPTH, 4 } };
	struct mappings before = list_mappings();

	side->cq = must(ibv_create_cq(side->ep->context, 4 * DEPTH, NULL, NULL, 0));
	side->srq = shared ? must(ibv_create_srq(side->pd, &init)) : NULL;
	side->qp = qp_create(side->ep, .type = type, .depth = DEPTH, .sges = 4, .buffer = 0,
			     .timeout = 14, .retries = 3, .rnr_retries = 1, .pd = side->pd,
			     .srq = side->srq, .send_cq = side->cq, .recv_cq = side->cq);
	side->cq_ring = new_ring(&before, CQ_SHIFT);
	side->rq = new_ring(&before, RQ_SHIFT);
	side->sq = new_ring(&before, SQ_SHIFT);
}

static void connect_sides(struct side sides[2], enum ibv_qp_type type, bool shared)
{
	create_qp(&sides[0], type, false);
	create_qp(&sides[1], type, shared);
	qp_connect(sides[0].qp, sides[1].qp);
}

static void disconnect(struct side *side)
{
	qp_destroy(side->qp);
	ok(ibv_destroy_cq(side->cq));
	if (side->srq)
		ok(ibv_destroy_srq(side->srq));
	expect_secret_kept(side->secret, side->own);
}

static struct rxe_sge some_sge(const struct side *side)
{
	const struct buffer *buf = rarely() ? side->secret : side->own;

	return (struct rxe_sge){ (uintptr_t)buf->data + random_below(LENGTH - 200),
				 random_below(256), buf->mr->lkey };
}

struct abuse {
	struct side *sides;
	uint32_t ah_number;
	atomic_bool done;
};

static void fill_send(struct rxe_send_wqe *wqe, const struct abuse *abuse)
{
	struct rxe_sge local = some_sge(&abuse->sides[0]), remote = some_sge(&abuse->sides[1]);

	memset(wqe, 0, sizeof(*wqe));
	/* Beyond user space's opcodes lie the kernel's own, such as REG_MR at 32. */
	wqe->wr.opcode = random_below(rarely() ? 40 : 7);
	wqe->wr.send_flags = random_below(rarely() ? 256 : 16);
	if (abuse->ah_number) {
		wqe->wr.opcode = rarely() ? wqe->wr.opcode : IBV_WR_SEND;
		wqe->wr.wr.ud.ah_num = abuse->ah_number;
		wqe->wr.wr.ud.remote_qpn = abuse->sides[1].qp->qp->qp_num;
		wqe->wr.wr.ud.remote_qkey = TEST_QKEY;
	} else {
		wqe->wr.wr.atomic.rkey = remote.lkey;
		wqe->wr.wr.rdma.remote_addr = remote.addr & -8;
		wqe->wr.wr.rdma.rkey = remote.lkey;
	}
	wqe->dma.num_sge = !rarely();
	wqe->dma.length = random_below(70);
	wqe->dma.sge[0] = local;
	spoil(wqe, sizeof(*wqe) + sizeof(local), 2);
}

static void fill_recv(struct rxe_recv_wqe *wqe, const struct side *side)
{
	memset(wqe, 0, sizeof(*wqe));
	wqe->dma.num_sge = 1;
	wqe->dma.sge[0] = some_sge(side);
	wqe->dma.sge[0].length += 200;
	spoil(wqe, sizeof(*wqe) + sizeof(*wqe->dma.sge), 2);
}

static void scribble(const struct abuse *abuse)
{
	const struct side *sides = abuse->sides;
	const struct ring *rings[] = { &sides[0].sq, &sides[1].rq, &sides[0].cq_ring,
				       &sides[1].cq_ring };

	for (uint32_t i = 0; i < sides[0].sq.count; i++)
		fill_send(slot_of(&sides[0].sq, i), abuse);
	for (uint32_t i = 0; i < sides[1].rq.count; i++)
		fill_recv(slot_of(&sides[1].rq, i), &sides[1]);
	/* The header has the indices, and sizes that the kernel must not believe. */
	if (rarely())
		noise(rings[random_below(ARRAY_SIZE(rings))]->header, sizeof(struct rxe_queue_buf));
}

static void *keep_scribbling(void *argument)
{
	struct abuse *abuse = argument;

	for (int turn = 1; !abuse->done; turn++) {
		scribble(abuse);
		if (turn % 16 == 0)
			usleep(10);
	}
	return NULL;
}

/* Only a posted slot shows the number of an address handle. */
static uint32_t ah_number_of(const struct side *side)
{
	post(side->qp, .opcode = IBV_WR_SEND);
	return ((struct rxe_send_wqe *)slot_of(&side->sq, 0))->wr.wr.ud.ah_num;
}

static void abuse_rings(struct side sides[2], bool racing)
{
	struct abuse abuse = { sides, sides[0].qp->ah ? ah_number_of(&sides[0]) : 0, false };
	struct ibv_srq_attr size = { .max_wr = 1 + random_below(2 * DEPTH) };
	pthread_t thread;

	scribble(&abuse);
	if (racing)
		ok(pthread_create(&thread, NULL, keep_scribbling, &abuse));
	for (int i = 0; i < 4; i++) {
		produce(&sides[1].rq, random_below(DEPTH + 1));
		produce(&sides[0].sq, random_below(DEPTH + 1));
		ok(ibv_req_notify_cq(sides[i % 2].cq, i / 2));
		ring_doorbell(sides[0].qp);
		ring_doorbell(sides[1].qp);
		usleep(20);
	}
	abuse.done = true;
	if (racing)
		ok(pthread_join(thread, NULL));
	/* A resize reads the indices and the slots too. It may well be refused. */
	ibv_resize_cq(sides[0].cq, 1 + random_below(8 * DEPTH));
	if (sides[1].srq)
		ibv_modify_srq(sides[1].srq, &size, IBV_SRQ_MAX_WR);
}

TEST_EACH(noise, abuses)
{
	struct side sides[] = { open_side(a), open_side(b) };
	uint64_t failures = counter(a, "req_cqe_error");
	struct qp *bystander = qp_pair(a, b);
	const void *zeros = map_memory(LENGTH);

	pattern_fill(sides[0].own->data, LENGTH, 1);
	/* Go on until some requests have been good enough to run, and some have not. */
	for (int round = 0; round < (test_quick ? 10 : 150) ||
			    !memcmp(sides[1].own->data, zeros, LENGTH) ||
			    counter(a, "req_cqe_error") == failures; round++) {
		test_context("round %d", round);
		expect_that(round, <, 2000);
		connect_sides(sides, row->type, row->shared);
		abuse_rings(sides, row->racing);
		expect_send_works(bystander, 100);
		disconnect(&sides[0]);
		disconnect(&sides[1]);
	}
}

/* The kernel's own way of posting would copy inline data from any address that it is given. */
TEST(requests_in_the_command_are_refused)
{
	struct qp *qp = qp_pair(a, b, .max_inline = 64);
	struct ib_uverbs_send_wr wr = { .num_sge = 1, .opcode = IBV_WR_SEND };
	struct ib_uverbs_sge sge = { .addr = 0xffffffff81000000, .length = 8 };

	wr.send_flags = IBV_SEND_INLINE | IBV_SEND_SIGNALED;
	expect_eq(post_by_command(qp, &wr, &sge), EINVAL);
	expect_send_works(qp, 16);
	expect_no_wc(qp->send_cq);
}

static const struct malformed {
	const char *name;
	uint32_t opcode, flags, num_sge, length;
	enum ibv_wc_status status;
} malformed[] = {
	{ "sound", IBV_WR_RDMA_WRITE, 0, 1, 8, IBV_WC_SUCCESS },
	{ "opcode_with_a_high_byte", 0x100 | IBV_WR_RDMA_WRITE, 0, 1, 8, IBV_WC_LOC_QP_OP_ERR },
	{ "our_reg_mr", 16, 0, 0, 0, IBV_WC_LOC_QP_OP_ERR },
	{ "the_kernels_reg_mr", 32, 0, 0, 0, IBV_WC_LOC_QP_OP_ERR },
	{ "five_sges", IBV_WR_RDMA_WRITE, 0, 5, 8, IBV_WC_LOC_QP_OP_ERR },
	{ "sges_with_a_high_byte", IBV_WR_RDMA_WRITE, 0, 0x101, 8, IBV_WC_LOC_QP_OP_ERR },
	{ "inline_too_long", IBV_WR_RDMA_WRITE, IBV_SEND_INLINE, 1, 65, IBV_WC_LOC_LEN_ERR },
	{ "inline_with_a_high_byte", IBV_WR_RDMA_WRITE, 0, 0, 0x10008, IBV_WC_LOC_LEN_ERR },
};

static struct rxe_send_wqe *first_write(struct side sides[2])
{
	struct rxe_send_wqe *wqe;

	connect_sides(sides, IBV_QPT_RC, false);
	wqe = slot_of(&sides[0].sq, 0);
	wqe->wr.wr_id = 7;
	wqe->wr.send_flags = IBV_SEND_SIGNALED;
	wqe->wr.wr.rdma.remote_addr = (uintptr_t)sides[1].own->data;
	wqe->wr.wr.rdma.rkey = sides[1].own->mr->rkey;
	wqe->dma.sge[0] = (struct rxe_sge){ (uintptr_t)sides[0].own->data, 8,
					    sides[0].own->mr->lkey };
	pattern_fill(sides[0].own->data, 8, 1);
	return wqe;
}

TEST_EACH(slot, malformed)
{
	struct side sides[] = { open_side(a), open_side(b) };
	struct rxe_send_wqe *wqe = first_write(sides);

	wqe->wr.opcode = row->opcode;
	wqe->wr.send_flags |= row->flags;
	wqe->dma.num_sge = row->num_sge;
	wqe->dma.length = row->length;
	produce(&sides[0].sq, 1);
	ring_doorbell(sides[0].qp);
	expect_wc(sides[0].cq, 7, row->status);
	if (row->status)
		expect_zero(sides[1].own->data, LENGTH);
	else
		expect_pattern(sides[1].own->data, 8, 1);
}

TEST(a_completion_has_no_kernel_byte)
{
	struct side sides[] = { open_side(a), open_side(b) };
	struct ib_uverbs_wc wanted = { .wr_id = 7, .opcode = IBV_WC_RDMA_WRITE, .byte_len = 8 };
	const struct ring *cq = &sides[0].cq_ring;

	first_write(sides)->dma.num_sge = 1;
	wanted.qp_num = sides[0].qp->qp->qp_num;
	produce(&sides[0].sq, 1);
	ring_doorbell(sides[0].qp);
	expect_wc(sides[0].cq, 7, IBV_WC_SUCCESS);
	expect_same(slot_of(cq, 0), &wanted, sizeof(wanted));
	expect_zero(slot_of(cq, 0) + sizeof(wanted), (cq->count << cq->shift) - sizeof(wanted));
}

TEST(inline_data_by_ibv_wr)
{
	struct qp *qp = qp_pair(a, b, .max_inline = 100, .send_ops = IBV_QP_EX_WITH_SEND);
	struct ibv_qp_ex *qpx = must(ibv_qp_to_qp_ex(qp->qp));
	uint8_t bytes[100];

	pattern_fill(bytes, sizeof(bytes), 1);
	post_recv(qp->peer, .length = KIB);
	ibv_wr_start(qpx);
	ibv_wr_send(qpx);
	ibv_wr_set_inline_data(qpx, bytes, sizeof(bytes));
	ok(ibv_wr_complete(qpx));
	expect_eq(expect_wc(qp->peer->recv_cq, 0, IBV_WC_SUCCESS).byte_len, sizeof(bytes));
	expect_pattern(qp->peer->buf->data, sizeof(bytes), 1);
}

/* Hardware would want a signalled request now and then. rxe does not. */
TEST(unsignalled_requests_free_their_slots)
{
	struct side sides[] = { open_side(a), open_side(b) };
	const struct rxe_queue_buf *sq;

	connect_sides(sides, IBV_QPT_RC, false);
	sq = sides[0].sq.header;
	for (int round = 0; round < 3; round++) {
		for (int i = 0; i < DEPTH; i++)
			post(sides[0].qp, .opcode = IBV_WR_RDMA_WRITE, .quiet = true);
		wait_until(__atomic_load_n(&sq->consumer_index, __ATOMIC_ACQUIRE) ==
			   sq->producer_index);
	}
	expect_no_wc(sides[0].cq);
}

/* librxe rings no doorbell for a receive, so a later one is flushed with the next send. */
TEST(a_failed_qp_flushes_both_queues)
{
	struct qp *qp = qp_pair(a, b);

	post_recv(qp, .id = 1);
	qp_move(qp, IBV_QPS_ERR);
	expect_wc(qp->recv_cq, 1, IBV_WC_WR_FLUSH_ERR);
	post_recv(qp, .id = 2);
	post(qp, .opcode = IBV_WR_SEND, .id = 3);
	expect_wc(qp->send_cq, 3, IBV_WC_WR_FLUSH_ERR);
	expect_wc(qp->recv_cq, 2, IBV_WC_WR_FLUSH_ERR);
}

TEST(a_reset_qp_starts_again_where_its_rings_are)
{
	struct qp *qp = qp_pair(a, b, .depth = DEPTH);

	for (int round = 0; round < 2 * DEPTH; round++) {
		expect_send_works(qp, 100);
		post_recv(qp->peer, .id = 1);
		qp_move(qp, IBV_QPS_SQD);
		post(qp, .opcode = IBV_WR_SEND, .id = 2);
		qp_move(qp, IBV_QPS_RESET);
		qp_move(qp->peer, IBV_QPS_RESET);
		qp_connect(qp, qp->peer);
	}
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
