package localpg

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// Tool finds a client program, such as pg_dump, for a server of the given major version. An older one
// would refuse the server, and a newer one writes what the server may not read back, so the nearest wins.
func Tool(ctx context.Context, name string, major int) (path string, err error) {
	nearest := 0
	for _, dir := range searchDirs() {
		candidate := filepath.Join(dir, name)
		// Debian's link on PATH leads to a wrapper that picks a version by its arguments.
		if target, err := filepath.EvalSymlinks(candidate); err != nil || !filepath.IsAbs(dir) || filepath.Base(target) != name {
			continue
		}
		out, _ := exec.CommandContext(ctx, candidate, "--version").Output() // a failure prints no version
		if match := versionLine.FindSubmatch(out); match != nil {
			if version, _ := strconv.Atoi(string(match[1])); version >= major && (path == "" || version < nearest) {
				path, nearest = candidate, version
			}
		}
	}
	if path == "" {
		return "", fmt.Errorf("found no %s of PostgreSQL %d or later: install it with %s", name, major, installCommand(major))
	}
	return path, nil
}

// Exists reports whether the folder holds a cluster.
func Exists(dir string) (bool, error) {
	major, err := clusterMajor(filepath.Join(dir, homeName, dataName))
	return major != 0, err
}

// RunningURL returns the URL of the server that another process runs in the folder, if one does.
func RunningURL(dir string) (url string, running bool) {
	const socketLine = 4 // of postmaster.pid
	f := &folder{home: filepath.Join(dir, homeName)}
	lines := f.pidFile()
	if len(lines) <= socketLine {
		return "", false
	}
	// A copy of a running server's folder names the original's socket.
	f.socketDir = lines[socketLine]
	home, err := os.Stat(f.home)
	socketDir, socketErr := os.Stat(f.socketDir)
	absolute, _ := filepath.Abs(f.home)
	own := err == nil && socketErr == nil && (os.SameFile(home, socketDir) || f.socketDir == outsideSocketDir(int(ownership(home).Uid), absolute))
	return (&Server{folder: f}).URL(), own && f.listening()
}
