package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
)

// rerunIsolated runs this program again, with loopback only where the system
// allows it, so that no peer's update check or telemetry is sent or timed. One
// namespace for the whole phase costs no sample anything.
func rerunIsolated(env ...string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	wrapper, network := loopbackOnly(), "loopback only"
	if wrapper == nil {
		network = "network not isolated"
	}
	fmt.Printf("%s/%s, %d cores, %s. Times are medians of %d interleaved samples, after one warm-up.\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), network, *samples)
	argv := slices.Concat(wrapper, []string{self}, os.Args[1:])
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = env, os.Stdout, os.Stderr
	return cmd.Run()
}

// loopbackOnly returns the words to put before a command, or nil if they do not work here.
func loopbackOnly() []string {
	ip, err := exec.LookPath("ip")
	if err != nil {
		return nil
	}
	args := []string{"--net"}
	if os.Getuid() != 0 {
		args = append(args, "--map-current-user", "--keep-caps")
	}
	args = append(args, "/bin/sh", "-c", `"$0" link set lo up && exec "$@"`, ip)
	if exec.Command("unshare", append(args, "true")...).Run() != nil {
		return nil
	}
	return append([]string{"unshare"}, args...)
}
