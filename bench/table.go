package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// table is a title and rows of cells. The first row names the columns.
type table struct {
	title string
	rows  [][]string
}

func newTable(title string, columns ...string) *table { return &table{title, [][]string{columns}} }

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

func (t *table) print() error {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintf(out, "\n%s\n\n", t.title)
	for _, row := range t.rows {
		fmt.Fprintf(out, "  %s\n", strings.Join(row, "\t"))
	}
	return out.Flush()
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }
func millis(d time.Duration) string  { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }
func megabytes(bytes uint64) string  { return fmt.Sprintf("%.0f MB", float64(bytes)/1e6) }

func rate(n int, d time.Duration) string { return quotient("%.0f", float64(n), d.Seconds()) }

func ratio(a, b time.Duration) string { return quotient("%.2fx", float64(a), float64(b)) }

func quotient(format string, a, b float64) string {
	if b == 0 {
		return "too small to tell"
	}
	return fmt.Sprintf(format, a/b)
}

func share(cpu, elapsed time.Duration) string {
	return fmt.Sprintf("%.1f%% of a core", 100*cpu.Seconds()/elapsed.Seconds())
}

// percentile is by nearest rank.
func percentile[T cmp.Ordered](values []T, p float64) T {
	return slices.Sorted(slices.Values(values))[int(math.Ceil(p/100*float64(len(values))))-1]
}

// median is the middle of one figure over several runs.
func median[R any, T cmp.Ordered](runs []R, figure func(R) T) T {
	values := make([]T, len(runs))
	for i, run := range runs {
		values[i] = figure(run)
	}
	return percentile(values, 50)
}
