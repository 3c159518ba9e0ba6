package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

func printHead(title string, columns ...string) {
	fmt.Printf("\n### %s\n\n", title)
	printRow(columns...)
	printRow(slices.Repeat([]string{"---"}, len(columns))...)
}

func printRow(cells ...string) { fmt.Printf("| %s |\n", strings.Join(cells, " | ")) }

func millis(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

func yesNo(met bool) string {
	if met {
		return "yes"
	}
	return "**no**"
}
