package proxy

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// Forward asks any node, so that a hook can answer a call from another back end.
func (p *Proxy) Forward(ctx context.Context, upstream string, call Call) Reply {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, withScheme("http", upstream), bytes.NewReader(JSON(call)))
	if err != nil {
		return internalError(err)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := p.client.Do(request)
	if err != nil {
		return internalError(err)
	}
	defer func() { _ = response.Body.Close() }()
	var reply Reply
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil {
		return internalError(fmt.Errorf("upstream answered %s: %w", response.Status, err))
	}
	return reply
}

func (p *Proxy) route(w http.ResponseWriter, r *http.Request) {
	p.addRequest()
	p.httpHooks.run(r.Context(), r, func(r *http.Request) http.Handler {
		if wantsSocket(r) {
			return http.HandlerFunc(p.serveSocket)
		}
		return http.HandlerFunc(p.servePost)
	}).ServeHTTP(w, r)
}

func (p *Proxy) servePost(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	reply := p.answer(r.Context(), body, false, func(call Call) Reply {
		return p.Forward(r.Context(), *p.upstream.Load(), call)
	})
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(JSON(reply))
}

// answer takes one message through the hooks, and returns a Reply or a slice of them.
func (p *Proxy) answer(ctx context.Context, message []byte, overSocket bool, node func(Call) Reply) any {
	batch := bytes.HasPrefix(bytes.TrimSpace(message), []byte("["))
	if !batch {
		message = fmt.Appendf(nil, "[%s]", message)
	}
	var calls []Call
	if err := json.Unmarshal(message, &calls); err != nil || len(calls) == 0 {
		return Failure(codeParseError, "proxy: expected calls with positional parameters")
	}
	for i := range calls {
		calls[i].WebSocket = overSocket
	}
	p.addCalls(calls, batch)

	each := func(calls []Call) BatchReply {
		replies := make([]Reply, len(calls))
		for i, call := range calls {
			replies[i] = p.callHooks.run(ctx, call, node)
			replies[i].Version, replies[i].ID = version, call.ID
		}
		return BatchReply{Replies: replies}
	}
	if !batch {
		return each(calls).Replies[0]
	}
	reply := p.batchHooks.run(ctx, calls, each)
	if reply.Refusal != nil {
		return Reply{Version: version, Error: reply.Refusal}
	}
	return reply.Replies
}
