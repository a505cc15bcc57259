package api

import (
	"context"
	"errors"
	"net/http"

	"github.com/google/uuid"

	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/wire"
)

func (s *Server) requestWriteRoutes() {
	const path, tag = "/v1/transaction-requests", "Requests"
	route(s, operation{
		ID: "register", Method: http.MethodPost, Path: path, Tag: tag, Summary: "Register a transaction",
		Description: "The request is on disk before the reply, and before anything is sent. The same registration again attaches to it.",
		Body:        wire.Registration{}, Statuses: []int{202, 200}, Errors: []int{404, 409, 504}, Waits: true,
	}, s.register)
	route(s, operation{
		ID: "registerBatch", Method: http.MethodPost, Path: path + "/batch", Tag: tag, Summary: "Register many transactions",
		Description: "Each item succeeds or fails alone, and has its result at the same place in the reply. A wait lasts until all have reached its goal.",
		Body:        wire.Batch{}, Errors: []int{409}, Waits: true,
	}, s.registerBatch)
	route(s, operation{
		ID: "replace", Method: http.MethodPost, Path: path + "/{id}/replacements", Tag: tag, Summary: "Save a speed-up or a cancellation",
		Body: wire.Replacement{}, Statuses: []int{202, 200}, Errors: []int{409, 504}, Waits: true,
	}, func(ctx context.Context, in *amendInput) (*requestReply, error) {
		return s.amend(ctx, in, s.intake.Replace)
	})
	route(s, operation{
		ID: "act", Method: http.MethodPost, Path: path + "/{id}/actions", Tag: tag, Summary: "Retry, accept or release a dead letter",
		Body: wire.Action{}, Errors: []int{409, 504}, Waits: true, Admin: true,
	}, func(ctx context.Context, in *amendInput) (*requestReply, error) {
		out, err := s.amend(ctx, in, func(ctx context.Context, key string, id uuid.UUID, body []byte) (*wire.Request, error) {
			return s.intake.Act(ctx, key, id, body, callerOf(ctx))
		})
		if err == nil {
			out.Status = http.StatusOK // the action is done, whatever the request still waits for
		}
		return out, err
	})
}

type registerInput struct {
	Keyed
	WaitGoal
}

func (s *Server) register(ctx context.Context, in *registerInput) (*requestReply, error) {
	key, body, err := in.readKeyed(ctx, wire.MaxBodySize)
	if err != nil {
		return nil, err
	}
	request, err := s.intake.Register(ctx, key, body)
	if problem, ok := errors.AsType[*wire.Problem](err); ok && problem.Code == wire.CodeUnknownChain {
		if unready := s.chains.Ready(); unready != nil {
			return nil, unavailable("the chain is not known yet: " + unready.Error())
		}
	}
	if err != nil {
		return nil, err
	}
	return s.awaitRequest(ctx, *request, in.WaitGoal)
}

func (s *Server) registerBatch(ctx context.Context, in *registerInput) (*reply[wire.BatchResults], error) {
	return s.takeBatch(ctx, in, s.intake.RegisterBatch)
}

func (s *Server) takeBatch(ctx context.Context, in *registerInput, store func(context.Context, string, []byte) ([]wire.BatchResult, error)) (*reply[wire.BatchResults], error) {
	key, body, err := in.readKeyed(ctx, wire.MaxBatchBodySize)
	if err != nil {
		return nil, err
	}
	results, err := store(ctx, key, body)
	if err != nil {
		return nil, err
	}
	s.awaitBatch(ctx, results, in.WaitGoal)
	for i := range results {
		if result := &results[i]; result.Error != nil {
			result.Error = completed(result.Error)
		} else if in.reachedBy(result.Request) {
			result.Status = http.StatusOK
		}
	}
	return replyWith(wire.BatchResults{Items: results}, nil)
}

type amendInput struct {
	RequestPath
	Keyed
	WaitGoal
}

func (s *Server) amend(ctx context.Context, in *amendInput, change func(context.Context, string, uuid.UUID, []byte) (*wire.Request, error)) (*requestReply, error) {
	key, body, err := in.readKeyed(ctx, wire.MaxBodySize)
	if err != nil {
		return nil, err
	}
	id, err := in.requestID()
	if err != nil {
		return nil, err
	}
	request, err := change(ctx, key, id, body)
	if errors.Is(err, schema.ErrNotFound) {
		return nil, errNoRequest
	}
	if err != nil {
		return nil, err
	}
	return s.awaitRequest(ctx, *request, in.WaitGoal)
}
