// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Regions of a dma-buf, with udmabuf as the exporter. */
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>

#include "accel.h"

#define SIZE	(256 * KIB)
#define OFFSET	(8 * KIB + 100)
#define LENGTH	SHARED_SIZE
#define IOVA	(0x700000000000ULL + 100)
#define ACCESS	(IBV_ACCESS_LOCAL_WRITE | ACCESS_REMOTE)

static int make_dmabuf(uint8_t **data)
{
	struct udmabuf_create create = {
		.memfd = memfd_create("", MFD_ALLOW_SEALING),
		.size = SIZE,
	};
	int fd, device = open("/dev/udmabuf", O_RDWR);

	expect(device >= 0);
	ok(ftruncate(create.memfd, SIZE));
	ok(fcntl(create.memfd, F_ADD_SEALS, F_SEAL_SHRINK));
	*data = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, create.memfd, 0);
	fd = ioctl(device, UDMABUF_CREATE, &create);
	expect(*data != MAP_FAILED && fd >= 0);
	return fd;
}

/* NCCL, UCX and libfabric ask in this way, and take any other error to mean GPU memory. */
TEST(off_by_default)
{
	expect_eq(setting(a, "dmabuf"), 0);
	expect(!ibv_reg_dmabuf_mr(a->pd, 0, 0, 0, -1, 0) && errno == EOPNOTSUPP);
}

TEST(carries_data_both_ways)
{
	struct qp *qp = dv_pair(a, b, 0), *peer = qp->peer;
	struct buffer region = { (void *)IOVA, LENGTH, NULL };
	uint8_t *data;
	int fd = make_dmabuf(&data);

	set_setting(a, "dmabuf", 1);
	region.mr = must(ibv_reg_dmabuf_mr(a->pd, OFFSET, LENGTH, IOVA, fd, ACCESS));
	ok(close(fd));

	pattern_fill(peer->buf->data, LENGTH, 1);
	post(peer, .opcode = IBV_WR_RDMA_WRITE, .length = LENGTH, .remote = &region);
	expect_wc(peer->send_cq, 0, IBV_WC_SUCCESS);
	expect_zero(data, OFFSET);
	expect_pattern(data + OFFSET, LENGTH, 1);
	expect_zero(data + OFFSET + LENGTH, SIZE - OFFSET - LENGTH);

	pattern_fill(data + OFFSET, LENGTH, 2);
	post(peer, .opcode = IBV_WR_RDMA_READ, .length = LENGTH, .remote = &region);
	expect_wc(peer->send_cq, 0, IBV_WC_SUCCESS);
	expect_pattern(peer->buf->data, LENGTH, 2);

	pattern_fill(data + OFFSET, LENGTH, 3);
	post(qp, .opcode = IBV_WR_RDMA_WRITE, .length = LENGTH, .local = &region);
	expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS);
	expect_pattern(peer->buf->data, LENGTH, 3);

	post(peer, .opcode = IBV_WR_RDMA_WRITE, .length = LENGTH, .remote = &region,
	     .remote_offset = 1);
	expect_wc(peer->send_cq, 0, IBV_WC_REM_ACCESS_ERR);
	ok(ibv_dereg_mr(region.mr));
}

TEST(what_is_not_in_the_buffer_is_refused)
{
	uint8_t *data;
	int fd = make_dmabuf(&data);

	set_setting(a, "dmabuf", 1);
	expect(!ibv_reg_dmabuf_mr(a->pd, 0, SIZE, 0, -1, ACCESS) && errno == EBADF);
	expect(!ibv_reg_dmabuf_mr(a->pd, 0, SIZE, 0, STDOUT_FILENO, ACCESS) && errno == EINVAL);
	expect(!ibv_reg_dmabuf_mr(a->pd, 0, SIZE + 1, 0, fd, ACCESS) && errno == EINVAL);
	expect(!ibv_reg_dmabuf_mr(a->pd, -4096ULL, 8192, 0, fd, ACCESS) && errno == EINVAL);
	must(ibv_reg_dmabuf_mr(a->pd, 0, SIZE, 0, fd, ACCESS));
}

/* Until every reference to its buffers has gone, the exporter cannot be unloaded. */
TEST(a_buffer_that_the_cpu_cannot_map_is_refused)
{
	int exporter = open("/dev/unmappable", O_RDWR), fd = ioctl(exporter, 0);

	expect(fd >= 0);
	set_setting(a, "dmabuf", 1);
	expect(!ibv_reg_dmabuf_mr(a->pd, 0, 4096, 0, fd, ACCESS));
	note("refused with \"%s\"", strerror(errno));
	ok(close(fd));
	ok(close(exporter));
	shell("rmmod unmappable");
	expect_send_works(dv_pair(a, b, 0), 100);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
