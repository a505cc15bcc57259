package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"github.com/google/uuid"

	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/settle"
	"github.com/finalityd/finalityd/wire"
)

func (s *Server) requestReadRoutes() {
	const path, tag = "/v1/transaction-requests", "Requests"
	route(s, operation{
		ID: "getRequest", Method: http.MethodGet, Path: path + "/{id}", Tag: tag, Summary: "Read a request, wait on it or stream it",
		Waits: true, Reply: wire.Request{}, Streams: wire.Request{}, Errors: []int{http.StatusGatewayTimeout},
	}, s.getRequest)
	route(s, operation{ID: "listRequests", Method: http.MethodGet, Path: path, Tag: tag, Summary: "List requests", Errors: []int{http.StatusNotFound}}, s.listRequests)
	route(s, operation{
		ID: "listRequestHistory", Method: http.MethodGet, Path: path + "/{id}/history", Tag: tag, Summary: "List a request's changes and send attempts, oldest first",
	}, s.listHistory)
}

// requestState is a request and its chain at one moment.
type requestState struct {
	request *settle.Request
	chain   *schema.Chain
}

func (r *requestState) view() wire.Request { return r.request.View(r.chain.SettleContext(time.Now())) }

// requestStates returns an entry for each id: nil if there is no such request.
func requestStates(ctx context.Context, r schema.Reader, ids []uuid.UUID) ([]*requestState, error) {
	requests, err := r.RequestOutlines(ctx, ids)
	if err != nil {
		return nil, err
	}
	chains, byID := map[uint64]*schema.Chain{}, make(map[uuid.UUID]*requestState, len(requests))
	for _, request := range requests {
		if chains[request.ChainID] == nil {
			if chains[request.ChainID], err = r.Chain(ctx, request.ChainID); err != nil {
				return nil, err
			}
		}
		byID[request.ID] = &requestState{request, chains[request.ChainID]}
	}
	states := make([]*requestState, len(ids))
	for i, id := range ids {
		states[i] = byID[id]
	}
	return states, nil
}

func (s *Server) readRequests(ctx context.Context, ids []uuid.UUID) ([]*requestState, error) {
	return schema.Get(ctx, s.routine, func(r schema.Reader) ([]*requestState, error) { return requestStates(ctx, r, ids) })
}

func (s *Server) readRequest(ctx context.Context, id uuid.UUID) (*requestState, error) {
	state, err := s.requestReads.Ask(ctx, id)
	if err == nil && state == nil {
		return nil, errNoRequest
	}
	return state, err
}

func (s *Server) getRequest(ctx context.Context, in *struct {
	RequestPath
	WaitGoal
},
) (*huma.StreamResponse, error) {
	id, err := in.requestID()
	if err != nil {
		return nil, err
	}
	if wantsStream(exchangeOf(ctx).r) {
		if _, err := s.readRequest(ctx, id); err != nil {
			return nil, err
		}
		return s.streamReply(requestTopic(id), func(stream *eventStream) { s.streamRequest(stream, id, in.WaitGoal) })
	}
	request, err := s.followRequest(ctx, id, in.WaitGoal)
	if err != nil {
		return nil, err
	}
	return plainReply(request)
}

type requestsInput struct {
	Paging
	Status        statusesParam `query:"status" doc:"One status, or several with commas between them."`
	ChainID       heightParam   `query:"chainId"`
	OperationID   string        `query:"operationId"`
	Hash          hashParam     `query:"hash" doc:"A saved hash, or the winner's."`
	From          addressParam  `query:"from"`
	CreatedAfter  timeParam     `query:"createdAfter" doc:"Registered at or after this time."`
	CreatedBefore timeParam     `query:"createdBefore" doc:"Registered before this time."`
	Order         string        `query:"order" enum:"desc,asc" default:"desc" doc:"By time of registration."`
}

type statusesParam struct{ value []wire.Status }

func (p *statusesParam) UnmarshalText(text []byte) error {
	for word := range strings.SplitSeq(string(text), ",") {
		status := wire.Status(strings.ToUpper(strings.TrimSpace(word)))
		if !slices.Contains(wire.Statuses, status) {
			return fmt.Errorf("must be among %v, not %.40q", wire.Statuses, word)
		}
		p.value = append(p.value, status)
	}
	return nil
}

func (s *Server) listRequests(ctx context.Context, in *requestsInput) (*reply[wire.List[wire.Request]], error) {
	var after uuidParam
	if in.After != "" && after.UnmarshalText([]byte(in.After)) != nil {
		return nil, errBadAfter
	}
	if !utf8.ValidString(in.OperationID) || strings.ContainsRune(in.OperationID, 0) {
		return nil, wire.Invalid("operationId", "must be UTF-8 text")
	}
	filter := schema.RequestFilter{
		Statuses: in.Status.value, ChainID: in.ChainID.value, OperationID: in.OperationID, Hash: in.Hash.value, From: in.From.value,
		Since: in.CreatedAfter.value, Until: in.CreatedBefore.value, After: after.value, OldestFirst: in.Order == "asc",
	}
	states, err := schema.Get(ctx, s.store, func(r schema.Reader) ([]*requestState, error) {
		ids, err := r.FindRequests(ctx, filter, in.Limit+1)
		if err != nil {
			return nil, err
		}
		return requestStates(ctx, r, ids)
	})
	// The requests of a chain that is no longer configured can still be listed.
	if err == nil && len(states) == 0 && filter.ChainID != nil {
		err = s.checkChain(*filter.ChainID)
	}
	return replyWith(pageOf(states, in.Limit, func(state *requestState) (wire.Request, string) { return state.view(), state.request.ID.String() }), err)
}

func (s *Server) listHistory(ctx context.Context, in *struct {
	RequestPath
	Paging
},
) (*reply[wire.List[wire.HistoryEntry]], error) {
	id, err := in.requestID()
	if err != nil {
		return nil, err
	}
	after, err := in.position(0)
	if err != nil {
		return nil, err
	}
	entries, err := schema.Get(ctx, s.store, func(r schema.Reader) ([]schema.Placed[wire.HistoryEntry], error) {
		return r.HistoryAfter(ctx, id, after, in.Limit+1)
	})
	if errors.Is(err, schema.ErrNotFound) {
		return nil, errNoRequest
	}
	return replyWith(pageOf(entries, in.Limit, viewPlaced), err)
}
