// Command farm-fleet serves a fleet's queue, and supervises the runs that farm
// hands to one. It is a program of its own, as Temporal's SDK would triple farm's start-up time.
package main

import (
	"os"

	"farm/internal/cli"
	"farm/internal/fleet"
)

func main() { os.Exit(cli.FleetMain(os.Args[1:], fleet.Connect)) }
