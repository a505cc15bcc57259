package mocknode

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum/common"
)

// Node is a running mock node. It has no head until SetHead.
type Node struct {
	chainID uint64
	server  *httptest.Server
	closing context.Context
	close   context.CancelFunc
	latency atomic.Int64

	mu          sync.Mutex
	blocks      map[common.Hash]*block
	canonical   map[uint64]*block
	tags        map[string]*block
	byHash      map[common.Hash]*transaction // as last made canonical
	bySender    map[common.Address][]*transaction
	pool        map[common.Hash][]byte
	subscribers map[*socket]struct{}
	calls       map[string]int
	announcedAt time.Time
}

// Start serves an empty chain on a free loopback port.
func Start(chainID uint64) *Node {
	n := &Node{
		chainID: chainID, blocks: map[common.Hash]*block{}, canonical: map[uint64]*block{}, tags: map[string]*block{},
		byHash: map[common.Hash]*transaction{}, bySender: map[common.Address][]*transaction{},
		subscribers: map[*socket]struct{}{}, calls: map[string]int{}, pool: map[common.Hash][]byte{},
	}
	n.closing, n.close = context.WithCancel(context.Background())
	n.server = httptest.NewServer(http.HandlerFunc(n.serveHTTP))
	return n
}

// Close drops every connection and frees the port.
func (n *Node) Close() {
	n.close()
	n.server.Close()
}

// HTTPURL is where the node answers POSTs.
func (n *Node) HTTPURL() string { return n.server.URL }

// WSURL is where the node accepts WebSockets.
func (n *Node) WSURL() string { return "ws" + strings.TrimPrefix(n.server.URL, "http") }

// Add makes a block known, and returns its hash. The head stays. full is the result of
// eth_getBlockByNumber with transactions, and receipts that of eth_getBlockReceipts. The node keeps both slices.
func (n *Node) Add(full, receipts []byte) (common.Hash, error) {
	b, err := parseBlock(full, receipts)
	if err != nil {
		return common.Hash{}, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.blocks[b.hash] != nil {
		return common.Hash{}, fmt.Errorf("block %s was added before", b.hash)
	}
	n.blocks[b.hash] = b
	for i := range b.transactions {
		tx := &b.transactions[i]
		n.bySender[tx.from] = append(n.bySender[tx.from], tx)
	}
	return b.hash, nil
}

// AddPending gives eth_getTransactionByHash its result for as long as no canonical block has the transaction.
func (n *Node) AddPending(hash common.Hash, json []byte) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.pool[hash] = json
}

// SetHead makes a known block and its ancestors canonical, and announces it.
func (n *Node) SetHead(hash common.Hash) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	head := n.blocks[hash]
	if head == nil {
		return fmt.Errorf("block %s is unknown", hash)
	}
	for old := n.tags["latest"]; old != nil && old.number > head.number; old = n.blocks[old.parent] {
		delete(n.canonical, old.number)
	}
	for b := head; b != nil && !n.isCanonical(b); b = n.blocks[b.parent] {
		n.canonical[b.number] = b
		for i := range b.transactions {
			n.byHash[b.transactions[i].hash] = &b.transactions[i]
		}
	}
	n.tags["latest"], n.tags["pending"] = head, head
	n.announcedAt = time.Now()
	for s := range n.subscribers {
		go s.announce(head)
	}
	return nil
}

// AnnouncedAt is when the node, with its head in place, began to announce it.
func (n *Node) AnnouncedAt() time.Time {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.announcedAt
}

// SetTag points "safe" or "finalized" at a block. An unknown hash takes the tag away.
func (n *Node) SetTag(tag string, hash common.Hash) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.tags[tag] = n.blocks[hash]
}

// SetLatency delays each reply, as the round trip to a distant node would. Announcements take half as long.
func (n *Node) SetLatency(roundTrip time.Duration) { n.latency.Store(int64(roundTrip)) }

// Calls counts the calls so far, by method. Each call of a batch counts.
func (n *Node) Calls() map[string]int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return maps.Clone(n.calls)
}

func (n *Node) isCanonical(b *block) bool { return n.canonical[b.number] == b }

// descends reports whether ancestor is b or lies on b's branch.
func (n *Node) descends(b, ancestor *block) bool {
	for b != nil && b != ancestor && !n.isCanonical(b) {
		b = n.blocks[b.parent]
	}
	return b == ancestor || b != nil && n.isCanonical(ancestor) && ancestor.number <= b.number
}
