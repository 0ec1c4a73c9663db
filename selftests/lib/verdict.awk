# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Judges one test's TAP, and prints a "not ok" for each fault that the test did not report.
# The environment has its name (TEST), its exit status (STATUS), its time limit (LIMIT) and a
# regular expression for the skips that are allowed (MAY_SKIP).

function fault(text) {
	print "not ok - " ENVIRON["TEST"] " " text
}

/^1\.\.[0-9]+/ { plans++; planned = substr($1, 4) + 0 }
/^(not )?ok( |$)/ { given++ }
/^not ok( |$)/ { failed++ }
/^ok .*# SKIP/ { skipped++ }
/^(ok|1\.\.0) (.* )?# SKIP/ && (ENVIRON["MAY_SKIP"] == "" || $0 !~ ENVIRON["MAY_SKIP"]) {
	text = $0
	sub(/^[^ ]* ([0-9]+ )?/, "", text)
	sub(/# SKIP/, "--", text)
	fault("may not skip: " text)
}

END {
	status = ENVIRON["STATUS"] + 0
	if (status == 124 || status == 137)
		fault("did not end within " ENVIRON["LIMIT"] " s")
	else if (status == 125)
		fault("lost its guest, or the kernel complained")
	else if (plans != 1 || given != planned)
		fault("ended with status " status " after " given + 0 " of " \
		      (plans == 1 ? planned : "?") " results")
	else if (!failed && status != 0 && !(status == 4 && skipped == given))
		fault("exited with status " status)
	else if (!given && status != 4)
		fault("reported no results")
}
