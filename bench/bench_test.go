package main

import (
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// asBench makes the test binary the bench command, which saves linking that a second time.
const asBench = "BENCH_TEST_RUNS_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asBench) != "" {
		main()
		return
	}
	m.Run()
}

func needProc(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the benchmarks read /proc")
	}
}

// The workloads check the daemon's answers themselves, so reaching the table is the test.
func TestEachWorkloadRunsAtASmallSize(t *testing.T) {
	needProc(t)
	if testing.Short() {
		t.Skip("builds and runs the binary")
	}
	dir := t.TempDir()
	output, err := exec.Command("go", "build", "-ldflags=-s", "-o", dir, "../cmd/finalityd").CombinedOutput()
	require.NoError(t, err, "%s", output)

	// They run all at once, because most of their time goes in waiting for the daemon to come to rest.
	var workloads sync.WaitGroup
	defer workloads.Wait()
	plot := filepath.Join(dir, "plot.svg")
	for args, phrase := range map[string]string{
		"catchup --blocks 12 --rounds 1 --plot " + plot:                     "finalityd",
		"follow --blocks 3 --open 5 --rest 1ms --statements":                "pages a call",
		"follow --watches --blocks 3 --open 5 --rest 1ms":                   "debug_traceBlockByHash",
		"register --singles 20 --batched 30":                                "batch, by hash",
		"deliver --events 30":                                               "deliveries/s",
		"waiters --callers 20 --requests 3 --hold 200ms":                    "on requests",
		"settle --requests 30 --rounds 2":                                   "head to barrier",
		"reorg --depth 4 --history 2":                                       "replacing them",
		"reads --blocks 1 --calls 5":                                        "busiest token",
		"disk --blocks 2 --requests 30":                                     "its event and delivery",
		"pace --chains 2 --blocks 3 --interval 50ms":                        "worst lag",
		"wide --requests 3 --blocks 1 --calls 1":                            "pruning",
		"large --small 200 --requests 300 --calls 1":                        "dead letters",
		"libraries --pending 5 --blocks 1 --interval 500ms --dir libraries": "ethers",
	} {
		workloads.Go(func() {
			workload := strings.Fields(args)[0]
			t.Run(workload, func(t *testing.T) {
				if _, err := os.Stat("libraries/node_modules"); workload == "libraries" && err != nil {
					t.Skip("needs npm ci --prefix bench/libraries")
				}
				if _, err := exec.LookPath("chromium"); workload == "large" && err != nil {
					t.Skip("needs chromium")
				}
				bench := exec.Command(os.Args[0], append(strings.Fields(args), "--binary", filepath.Join(dir, "finalityd"), "--cache", dir)...)
				bench.Env, bench.Stderr = append(os.Environ(), asBench+"=1"), t.Output()
				tables, err := bench.Output()
				require.NoError(t, err)
				require.Contains(t, string(tables), phrase)
				if workload == "catchup" {
					svg, err := os.ReadFile(plot)
					require.NoError(t, err)
					var drawing struct {
						Texts []string `xml:"text"`
					}
					require.NoError(t, xml.Unmarshal(svg, &drawing))
					require.Subset(t, drawing.Texts, []string{"floor", "finalityd"})
				}
			})
		})
	}
}

func TestCPUIncludesChildrenThatHaveExited(t *testing.T) {
	needProc(t)
	before, err := processOf(os.Getpid()).cpu()
	require.NoError(t, err)
	busy := exec.Command("sh", "-c", "i=0; while [ $i -lt 300000 ]; do i=$((i+1)); done")
	require.NoError(t, busy.Run())
	after, err := processOf(os.Getpid()).cpu()
	require.NoError(t, err)
	require.GreaterOrEqual(t, after-before, busy.ProcessState.UserTime()-2*clockTick)
}

func TestPercentilesAreByNearestRank(t *testing.T) {
	values := []int{40, 10, 30, 20}
	require.Equal(t, []int{10, 20, 40}, []int{percentile(values, 1), percentile(values, 50), percentile(values, 99)})
}

func TestGrowthIsFlaggedBeyondTheJobAndTheNoise(t *testing.T) {
	outgrown := func(job int, small, large time.Duration) bool {
		return timing{job: job, took: small}.outgrownBy(timing{took: large})
	}
	require.True(t, outgrown(constant, time.Millisecond, 8*time.Millisecond))
	require.False(t, outgrown(constant, time.Millisecond, 2*time.Millisecond))
	require.False(t, outgrown(linear, time.Second, 12*time.Second))
	require.True(t, outgrown(linear, time.Second, 20*time.Second))
}
