#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# zroce run, from a directory of the user's own.
# shellcheck disable=SC2016
. selftests/lib.sh
. selftests/install/helpers.sh
make_scratch
zroce=$PWD/tools/zroce
work="$scratch/it's a, b"
mkdir "$work"
cd "$work" || exit
run=("$zroce" run --kernel "${KERNEL:-6.12}")
guest() { "${run[@]}" --hosts 0 --cpus 1 "$@"; }
words=('two  words' "it's" '"quoted"' '' '$HOME' '*' $'new\nline' $'\xff' --hosts -- 'back\slash')

cat >job <<'EOF'
#!/bin/bash
printf '%s\0' "$@" >arguments
printf '%s\0' "$PWD" "$GREETING" "$(cat ../beside)" "$(cat)" >surroundings
touch ../stray
echo early >/dev/stderr
until [ -e go ]; do sleep 0.1; done
sleep 1000 &
head -c 3000000 /dev/urandom | tee noise
exit 42
EOF
chmod +x job
echo next door >../beside
GREETING='a "b" c' guest -- ./job "${words[@]}" >out 2>err &
WAIT=400 check "output arrives while the command runs" wait_until grep -q early err
touch go
wait $! && status=0 || status=$?
check "the status is the command's, whatever it left running" test "$status" = 42
check "arguments arrive unchanged" cmp arguments <(printf '%s\0' "${words[@]}")
check "so do the directory, the environment and other files" \
	cmp surroundings <(printf '%s\0' "$work" 'a "b" c' 'next door' '')
check "binary output is intact and apart from errors" cmp out noise
check "a write outside the directory is not kept" test ! -e ../stray

check "three hosts reach each other by name" says 0 '^ping data: rdma-ping-0' \
	"${run[@]}" --hosts 3 -- bash -ec '
		rdma link
		ip netns exec host2 rping -s -C 1 &
		until ip netns exec host2 rdma resource show cm_id | grep -q LISTEN; do sleep 0.1; done
		ip netns exec host1 rping -c -a host2 -C 1 -vV
		echo "packets $(cat /sys/class/infiniband/zr2/ports/1/hw_counters/rx_packets)"'
check "over the wire" also '^packets [1-9]'
check "and the command is on host0" also 'zr0/1 state ACTIVE .* netdev eth0'
check "with no word of an idle wire" eval '! also "no RDMA packet" >/dev/null'
mkfifo keyboard
check "a terminal is passed through" says 7 '^/dev/ttyS1' \
	script -qec "${run[*]@Q} --hosts 0 --cpus 1 -- sh -c 'tty; exit 7'" /dev/null <>keyboard
check "a missing command gives 127" says 127 'no-such-command.*not found' guest -- no-such-command
check "a kernel warning gives 125" says 125 'WARNING: made up' \
	guest -- sh -c 'echo "<4>WARNING: made up" >/dev/kmsg'
check "a crash gives 125" says 125 'Kernel panic' guest -- sh -c 'echo c >/proc/sysrq-trigger'
check "QEMU's complaint is shown" says 125 'nonsense' guest --kernel 6.12 --qemu-cpu nonsense -- true
check "an unknown kernel is refused" says 125 'choose 6.1, 6.12' guest --kernel 5.4 -- true
check "so is a directory that is no kernel" says 125 'not a kernel directory' guest --kernel ./ -- true
check "so is no command" says 2 'required: COMMAND' guest
for option in --loss=101 '--loss=1 limit 1' --delay=5 --rate=fast; do
	check "so is $option" says 2 "${option%%=*}: .* is not" guest "$option" -- true
done
check "so is counting instructions without QEMU" says 125 'icount needs' guest --kernel uml --icount -- true
check "so is a bad number of hosts" says 2 'not a number from' guest --hosts many -- true

interrupt() {
	local runner qemu

	TMPDIR=$work "${run[@]}" --hosts 0 --cpus 1 -- sh -c 'echo started; sleep 1000' >started &
	runner=$!
	WAIT=300 wait_until grep -q started started
	qemu=$(pgrep -P "$runner")
	kill "$runner"
	wait "$runner"
	(($? == 143)) && [ -n "$qemu" ] && [ ! -e "/proc/$qemu" ] && ! compgen -G 'zroce-*'
}
check "ending the runner ends the guest and removes its files" interrupt
finish
