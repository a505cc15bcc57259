package scenario

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/internal/harness"
	"github.com/finalityd/finalityd/internal/localpg"
)

// explainer is a PostgreSQL server that logs what each step of each statement did. Unlike pg_stat_*, the log
// has a statement as soon as it has run, and shows the pages of an index that was walked to find nothing.
type explainer struct {
	t     *testing.T
	url   string
	admin *pgx.Conn
	read  int // bytes of the log
}

// The columns of PostgreSQL's CSV log.
const messageColumn, applicationColumn = 13, 22

func startExplainer(t *testing.T) *explainer {
	dir, err := os.MkdirTemp("", "plans-")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	require.NoError(t, os.Chmod(dir, 0o711)) // under root, PostgreSQL runs as another user
	server, err := localpg.Start(t.Context(), localpg.Options{Dir: dir, Settings: map[string]string{
		"fsync": "off", "autovacuum": "off",
		// Without the collector, long messages of different sessions would mingle.
		"logging_collector": "on", "log_destination": "csvlog", "log_rotation_size": "0", "log_rotation_age": "0",
		"shared_preload_libraries": "auto_explain", "auto_explain.log_min_duration": "0", "auto_explain.log_format": "json",
		"auto_explain.log_analyze": "on", "auto_explain.log_buffers": "on", "auto_explain.log_timing": "off", "auto_explain.log_nested_statements": "on",
	}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Stop()) })
	admin, err := pgx.Connect(t.Context(), server.URL())
	require.NoError(t, err)
	e := &explainer{t: t, url: server.URL(), admin: admin}
	e.exec(`SET auto_explain.log_min_duration = -1`)
	return e
}

func (e *explainer) exec(sql string, args ...any) {
	e.t.Helper()
	_, err := e.admin.Exec(e.t.Context(), sql, args...)
	require.NoError(e.t, err)
}

func (e *explainer) await(what, query string, args ...any) {
	e.t.Helper()
	harness.Await(e.t, what, func() (done bool) {
		require.NoError(e.t, e.admin.QueryRow(e.t.Context(), query, args...).Scan(&done))
		return done
	}, func(done bool) bool { return done })
}

type statement struct {
	Text string `json:"Query Text"`
	Plan planStep
}

type planStep struct {
	Type      string  `json:"Node Type"`
	Table     string  `json:"Relation Name"`
	Index     string  `json:"Index Name"`
	Loops     float64 `json:"Actual Loops"`
	Rows      float64 `json:"Actual Rows"`
	Filtered  float64 `json:"Rows Removed by Filter"`
	Rechecked float64 `json:"Rows Removed by Index Recheck"`
	Hit       float64 `json:"Shared Hit Blocks"`
	Read      float64 `json:"Shared Read Blocks"`
	Plans     []planStep
}

// rows counts those that the step looked at.
func (p planStep) rows() float64 { return (p.Rows + p.Filtered + p.Rechecked) * p.Loops }

// pages leaves out those of the steps below.
func (p planStep) pages() float64 {
	own := p.Hit + p.Read
	for _, below := range p.Plans {
		own -= below.Hit + below.Read
	}
	return own
}

// eachRead visits the steps that have read a table or an index.
func (p planStep) eachRead(visit func(planStep)) {
	if strings.HasSuffix(p.Type, "Scan") && p.Table+p.Index != "" && p.Loops > 0 {
		visit(p)
	}
	for _, below := range p.Plans {
		below.eachRead(visit)
	}
}

// take returns the daemon's statements since the last call.
func (e *explainer) take() (statements []statement) {
	const mark = "the plans end here"
	e.exec(`DO $$ BEGIN RAISE LOG '` + mark + `'; END $$`)
	var path string
	require.NoError(e.t, e.admin.QueryRow(e.t.Context(), `SELECT current_setting('data_directory') || '/' || pg_current_logfile('csvlog')`).Scan(&path))
	file, err := os.Open(path)
	require.NoError(e.t, err)
	defer func() { _ = file.Close() }()
	_, err = file.Seek(int64(e.read), io.SeekStart)
	require.NoError(e.t, err)
	var log bytes.Buffer
	harness.Await(e.t, "the server's log", func() bool {
		_, err := log.ReadFrom(file)
		require.NoError(e.t, err)
		_, rest, _ := bytes.Cut(log.Bytes(), []byte(mark))
		return bytes.Contains(rest, []byte("\n"))
	}, func(complete bool) bool { return complete })

	for records := csv.NewReader(&log); ; {
		record, err := records.Read()
		require.NoError(e.t, err)
		if record[messageColumn] == mark {
			e.read += int(records.InputOffset())
			return statements
		}
		if _, plan, found := strings.Cut(record[messageColumn], "plan:\n"); found && record[applicationColumn] == "finalityd" {
			var s statement
			require.NoError(e.t, json.Unmarshal([]byte(plan), &s))
			statements = append(statements, s)
		}
	}
}
