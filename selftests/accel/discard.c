// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Resetting a QP closes up its CQ's ring. The model is a list of the completions due. */
#include "accel.h"

#define QPS	3
#define ROOM	16

struct model {
	uint64_t ids[ROOM];	/* an id's remainder by QPS names its QP */
	int count;
};

static void drop(struct model *model, uint64_t qp)
{
	int kept = 0;

	for (int i = 0; i < model->count; i++)
		if (model->ids[i] % QPS != qp)
			model->ids[kept++] = model->ids[i];
	model->count = kept;
}

static void take(struct model *model, const struct zrocedv_cq *ring, struct qp **qps)
{
	struct zroce_cqe cqe = {};

	expect_eq(zrocedv_cq_poll(ring, &cqe), model->count ? ZROCEDV_OK : ZROCEDV_AGAIN);
	if (!model->count)
		return;
	expect_eq(cqe.wr_id, model->ids[0]);
	expect_eq(cqe.qp_num, qps[cqe.wr_id % QPS]->qp->qp_num);
	memmove(model->ids, model->ids + 1, --model->count * sizeof(*model->ids));
}

TEST(other_completions_keep_their_order_and_the_room_is_freed)
{
	struct ibv_cq *cq = must(ibv_create_cq(a->context, ROOM, NULL, NULL, 0));
	struct model model = {};
	struct zrocedv_cq ring;
	struct qp *qps[QPS];

	ok(zrocedv_query_cq(cq, &ring));
	for (int i = 0; i < QPS; i++) {
		qps[i] = qp_create(a, .send_cq = cq);
		qp_connect(qps[i], qps[i]);
	}
	for (uint64_t step = 0; step < 1000; step++) {
		uint64_t qp = random_below(QPS), choice = random_below(16), id = step * QPS + qp;

		if (choice == 0) {
			qp_move(qps[qp], IBV_QPS_RESET);
			qp_connect(qps[qp], qps[qp]);
			drop(&model, qp);
		} else if (choice < 5 || model.count == ROOM) {
			take(&model, &ring, qps);
		} else {
			post(qps[qp], .opcode = IBV_WR_RDMA_WRITE, .id = id);
			wait_until(__zrocedv_cq_ready(&ring, ring.control->head + model.count));
			model.ids[model.count++] = id;
		}
	}
	expect_no_event(a);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
