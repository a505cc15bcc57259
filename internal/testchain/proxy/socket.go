package proxy

import (
	"context"
	"net/http"
	"strings"

	"github.com/coder/websocket"
)

// socket is a client's WebSocket. It answers pings for as long as it is open.
type socket struct{ conn *websocket.Conn }

func (s *socket) send(message any) {
	_ = s.conn.Write(context.Background(), websocket.MessageText, JSON(message)) // the read loop sees a broken socket
}

func wantsSocket(r *http.Request) bool {
	return strings.EqualFold(r.Header.Get("Upgrade"), "websocket")
}

func (p *Proxy) serveSocket(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	conn.SetReadLimit(-1)
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer func() { _ = conn.CloseNow() }()
	client := &socket{conn: conn}
	for {
		_, message, err := conn.Read(ctx)
		if err != nil {
			return
		}
		go p.answerSocket(ctx, client, message)
	}
}

func (p *Proxy) answerSocket(ctx context.Context, client *socket, message []byte) {
	replied := make(chan struct{})
	defer close(replied)
	client.send(p.answer(ctx, message, true, func(call Call) Reply {
		upstream := *p.upstream.Load()
		switch call.Method {
		case "eth_subscribe":
			return p.feeds.open(ctx, withScheme("ws", upstream), &feed{client: client, params: call.Params, replied: replied})
		case "eth_unsubscribe":
			return Result(p.feeds.end(call.Param(0)))
		default:
			return p.Forward(ctx, upstream, call)
		}
	}))
}
