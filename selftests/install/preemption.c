// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* On PREEMPT_RT a real-time sender can preempt another sender inside the driver. */
#include <sched.h>

#include "../faults/common/mix.h"

TEST(two_senders_share_a_cpu)
{
	uint64_t damaged = counter(a, "rx_drop_bad_icrc") + counter(b, "rx_drop_bad_icrc");
	struct sched_param urgent = { .sched_priority = 60 };
	struct qp *qp = qp_pair(a, b, .timeout = 17);
	struct mix *mix;
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(0, &one);
	ok(sched_setaffinity(0, sizeof(one), &one));
	mix = mix_create(a, b, 17);
	mix_start(mix);
	ok(pthread_setschedparam(pthread_self(), SCHED_FIFO, &urgent));
	for (int i = 0; i < 500; i++) {
		usleep(1000 + random_below(2000));
		expect_send_works(qp, 2 * KIB);
	}
	mix_stop(mix);
	mix_finish(mix);
	expect_eq(counter(a, "rx_drop_bad_icrc") + counter(b, "rx_drop_bad_icrc"), damaged);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
