// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* rdma_cm, whose messages travel between the two QP1s. */
#include <rdma/rdma_cma.h>

#include "../lib/test.h"

#define PORT 7471
#define RESOLVE_MS 20000

static const char greeting[] = "from the client", answer[] = "from the server";

static struct sockaddr *address_of(const struct endpoint *ep, uint16_t port)
{
	struct sockaddr_in6 *v6 = must(calloc(1, sizeof(*v6)));
	struct sockaddr_in *v4 = (struct sockaddr_in *)v6;

	v4->sin_family = ep->ipv4 ? AF_INET : AF_INET6;
	v4->sin_port = htobe16(port);
	if (ep->ipv4)
		memcpy(&v4->sin_addr, ep->gid.raw + 12, sizeof(v4->sin_addr));
	else
		memcpy(&v6->sin6_addr, ep->gid.raw, sizeof(v6->sin6_addr));
	return (struct sockaddr *)v6;
}

/* An id belongs to the namespace in which it was made. */
static struct rdma_cm_id *create_id(const struct endpoint *ep, enum rdma_port_space space)
{
	struct rdma_cm_id *id;

	endpoint_enter(ep);
	ok(rdma_create_id(must(rdma_create_event_channel()), &id, NULL, space));
	return id;
}

/* No id is ever destroyed, so no event needs acknowledging. */
static struct rdma_cm_event *expect_cm_event(struct rdma_cm_id *id, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;

	wait_until(readable(id->channel->fd));
	ok(rdma_get_cm_event(id->channel, &event));
	if (event->event != type)
		fail("%s (%d), not %s", rdma_event_str(event->event), event->status,
		     rdma_event_str(type));
	return event;
}

static struct rdma_cm_id *resolve(struct endpoint *from, struct endpoint *to,
				  enum rdma_port_space space)
{
	struct rdma_cm_id *id = create_id(from, space);

	ok(rdma_resolve_addr(id, address_of(from, 0), address_of(to, PORT), RESOLVE_MS));
	expect_cm_event(id, RDMA_CM_EVENT_ADDR_RESOLVED);
	ok(rdma_resolve_route(id, RESOLVE_MS));
	expect_cm_event(id, RDMA_CM_EVENT_ROUTE_RESOLVED);
	expect(!strcmp(ibv_get_device_name(id->verbs->device), from->device));
	return id;
}

static struct rdma_cm_id *listen_on(struct endpoint *ep, enum rdma_port_space space)
{
	struct rdma_cm_id *id = create_id(ep, space);

	ok(rdma_bind_addr(id, address_of(ep, PORT)));
	ok(rdma_listen(id, 1));
	return id;
}

static struct qp *add_qp(struct endpoint *ep, struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr init = { .cap = { 8, 8, 1, 1, 0 }, .qp_type = id->qp_type };

	ok(rdma_create_qp(id, NULL, &init));
	return qp_adopt(ep, id->qp, QP_OPTIONS());
}

static struct rdma_conn_param *parameters(const char *text)
{
	struct rdma_conn_param *param = must(malloc(sizeof(*param)));

	*param = (struct rdma_conn_param){
		.private_data = text,
		.private_data_len = strlen(text) + 1,
		.responder_resources = 4,
		.initiator_depth = 4,
		.retry_count = 7,
		.rnr_retry_count = 7,
	};
	return param;
}

static struct rdma_cm_id *expect_request(struct rdma_cm_id *listener)
{
	struct rdma_cm_event *event = expect_cm_event(listener, RDMA_CM_EVENT_CONNECT_REQUEST);

	expect_same(event->param.conn.private_data, greeting, sizeof(greeting));
	return event->id;
}

TEST(connect_transfer_disconnect)
{
	const struct operation operations[] = { RC_OPERATIONS };
	struct rdma_cm_id *client = resolve(a, b, RDMA_PS_TCP), *server = listen_on(b, RDMA_PS_TCP);
	struct qp *qp = add_qp(a, client);

	ok(rdma_connect(client, parameters(greeting)));
	server = expect_request(server);
	qp->peer = add_qp(b, server);
	ok(rdma_accept(server, parameters(answer)));
	expect_same(expect_cm_event(client, RDMA_CM_EVENT_ESTABLISHED)->param.conn.private_data,
		    answer, sizeof(answer));
	expect_cm_event(server, RDMA_CM_EVENT_ESTABLISHED);

	for (size_t i = 0; i < ARRAY_SIZE(operations); i++)
		expect_transfer(qp, .opcode = operations[i].opcode, .length = 9001);

	post_recv(qp, .id = 1);
	ok(rdma_disconnect(client));
	expect_wc(qp->recv_cq, 1, IBV_WC_WR_FLUSH_ERR);
	expect_cm_event(server, RDMA_CM_EVENT_DISCONNECTED);
	ok(rdma_disconnect(server));
	expect_cm_event(client, RDMA_CM_EVENT_DISCONNECTED);
}

TEST(reject)
{
	struct rdma_cm_id *client = resolve(a, b, RDMA_PS_TCP), *server = listen_on(b, RDMA_PS_TCP);

	add_qp(a, client);
	ok(rdma_connect(client, parameters(greeting)));
	ok(rdma_reject(expect_request(server), answer, sizeof(answer)));
	expect_same(expect_cm_event(client, RDMA_CM_EVENT_REJECTED)->param.conn.private_data,
		    answer, sizeof(answer));
}

TEST(datagram_service)
{
	struct rdma_cm_id *client = resolve(a, b, RDMA_PS_UDP), *server = listen_on(b, RDMA_PS_UDP);
	struct request request = { .opcode = IBV_WR_SEND, .length = 100 };
	struct qp *qp = add_qp(a, client);
	struct rdma_ud_param *found;
	struct ibv_send_wr wr;
	struct ibv_sge sge;

	ok(rdma_connect(client, parameters(greeting)));
	server = expect_request(server);
	qp->peer = add_qp(b, server);
	ok(rdma_accept(server, parameters(answer)));
	found = &expect_cm_event(client, RDMA_CM_EVENT_ESTABLISHED)->param.ud;
	expect_eq(found->qp_num, server->qp->qp_num);

	qp->ah = must(ibv_create_ah(client->qp->pd, &found->ah_attr));
	transfer_prepare(qp, &request);
	build_send(qp, &request, &wr, &sge);
	wr.wr.ud.remote_qkey = found->qkey;
	ok(try_post_wr(qp, &wr));
	transfer_check(qp, &request);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
