// Command farm hands coding tasks to cheap worker models, and checks their work itself.
package main

import (
	"os"

	"farm/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
