package pgtest

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
)

// CommitReply is PostgreSQL's CommandComplete message for a COMMIT.
const CommitReply = "C\x00\x00\x00\x0bCOMMIT\x00"

// Relay is a TCP port in front of a database, which fails on cue.
type Relay struct {
	listener net.Listener

	mu     sync.Mutex
	target *pgconn.Config
	links  map[*Link]bool
	dark   bool
	trap   *trap
	secure *tls.Config
}

// Link is one connection through a relay.
type Link struct {
	client, server net.Conn
	// dead links take bytes and pass nothing on, not even their end.
	dead   bool
	baited *trap
}

// trap springs once, on a reply to a connection that has sent the bait.
type trap struct {
	bait, reply string
	spring      func(*Link)
}

// NewRelay serves the database on a free port until the test ends.
func NewRelay(t testing.TB, databaseURL string) *Relay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	r := &Relay{listener: listener, links: map[*Link]bool{}}
	require.NoError(t, r.PointAt(databaseURL))
	t.Cleanup(func() {
		_ = listener.Close()
		r.Drop()
	})
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go r.greet(client)
		}
	}()
	return r
}

// URL names the database through this relay, or else the others.
func (r *Relay) URL(others ...*Relay) string {
	hosts := r.listener.Addr().String()
	for _, other := range others {
		hosts += "," + other.listener.Addr().String()
	}
	return fmt.Sprintf("postgres://%s@%s/%s?sslmode=disable", r.target.User, hosts, r.target.Database)
}

// PointAt changes where new connections go.
func (r *Relay) PointAt(databaseURL string) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.target, err = pgconn.ParseConfig(databaseURL)
	return err
}

// Drop cuts every connection.
func (r *Relay) Drop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for l := range r.links {
		l.Cut()
	}
}

// Darken makes the present connections dead for good, and new ones until the returned function is called.
func (r *Relay) Darken() (lighten func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dark = true
	for l := range r.links {
		l.dead = true
	}
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.dark = false
	}
}

// Lay sets a trap, which springs before the reply is passed on. The returned function says whether it has.
func (r *Relay) Lay(bait, reply string, spring func(*Link)) (sprung func() bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := &trap{bait: bait, reply: reply, spring: spring}
	r.trap = t
	return func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.trap != t
	}
}

// Lift takes away a trap that has not sprung.
func (r *Relay) Lift() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.trap = nil
}

// SecureURL is URL, and makes the relay speak TLS to its clients.
func (r *Relay) SecureURL() string {
	lender := httptest.NewTLSServer(nil) // of a certificate
	defer lender.Close()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.secure = &tls.Config{Certificates: lender.TLS.Certificates}
	return strings.Replace(r.URL(), "sslmode=disable", "sslmode=require", 1)
}

func (r *Relay) greet(client net.Conn) {
	r.mu.Lock()
	secure := r.secure
	r.mu.Unlock()
	if secure != nil {
		// An SSLRequest and its answer. If either fails, so will the handshake.
		_, _ = io.CopyN(io.Discard, client, 8)
		_, _ = io.WriteString(client, "S")
		client = tls.Server(client, secure)
	}
	r.join(client)
}

func (r *Relay) join(client net.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	network, address := pgconn.NetworkAddress(r.target.Host, r.target.Port)
	server, err := net.Dial(network, address)
	if err != nil {
		_ = client.Close()
		return
	}
	l := &Link{client: client, server: server, dead: r.dark}
	r.links[l] = true
	go r.pump(l, client, server)
	go r.pump(l, server, client)
}

func (r *Relay) pump(l *Link, from, to net.Conn) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if r.passes(l, from == l.client, buffer[:n]) {
			if _, failure := to.Write(buffer[:n]); err != nil || failure != nil {
				l.Cut()
			}
		}
		if err != nil {
			return
		}
	}
}

func (r *Relay) passes(l *Link, sent bool, data []byte) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch t := r.trap; {
	case t == nil || l.dead:
	case sent && bytes.Contains(data, []byte(t.bait)):
		l.baited = t
	case !sent && l.baited == t && bytes.Contains(data, []byte(t.reply)):
		r.trap = nil
		t.spring(l)
	}
	return !l.dead
}

// Silence makes the link dead. Only a trap's spring may call it.
func (l *Link) Silence() { l.dead = true }

// Cut closes both ends.
func (l *Link) Cut() {
	_ = l.client.Close()
	_ = l.server.Close()
}
