package api

import (
	"context"
	"errors"
	"net/http"
	"reflect"

	"github.com/google/uuid"

	"github.com/finalityd/finalityd/barrier"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/settle"
	"github.com/finalityd/finalityd/wire"
)

// WaitGoal is the parameter that says when a wait on a request ends.
type WaitGoal struct {
	Until string `query:"until" enum:"included" doc:"End the wait as soon as there is a winner. Otherwise it ends when mayStillLand is false."`
}

func (g WaitGoal) reachedBy(request *wire.Request) bool {
	return !request.MayStillLand || g.Until != "" && request.Inclusion != nil
}

// requestReply is the output of a POST on a request. Its route has Statuses 202 and 200, Waits, and Errors 504.
type requestReply struct {
	Status   int
	Location string `header:"Location" doc:"The request's statusUrl."`
	Body     wire.Request
}

// awaitRequest waits on a request that has just been committed, for as long as the call prefers, and
// makes the reply: 200 if the goal is reached, else 202, or 504 if the transaction has outrun the index.
// Since the write is stored, no other trouble fails the call.
func (s *Server) awaitRequest(ctx context.Context, stored wire.Request, goal WaitGoal) (*requestReply, error) {
	out := &requestReply{Status: http.StatusAccepted, Location: stored.StatusURL, Body: stored}
	if !goal.reachedBy(&stored) && s.waitsAfterWrite(ctx) {
		latest, err := s.followRequest(ctx, uuid.MustParse(stored.TransactionID), goal)
		if problem, ok := errors.AsType[*wire.Problem](err); ok && problem.Code == wire.CodeBarrierTimeout {
			setHeader(ctx, "Location", stored.StatusURL)
			return nil, problem
		}
		if latest != nil {
			out.Body = *latest
		}
	}
	if goal.reachedBy(&out.Body) {
		out.Status = http.StatusOK
	}
	return out, nil
}

// awaitBatch brings each request up to date as it reaches the goal, or as the call's wait ends. No
// node is asked about those that are left, so no item ends in 504.
func (s *Server) awaitBatch(ctx context.Context, results []wire.BatchResult, goal WaitGoal) {
	if !s.waitsAfterWrite(ctx) {
		return
	}
	for _, result := range results {
		if result.Error != nil || goal.reachedBy(result.Request) {
			continue
		}
		id := uuid.MustParse(result.Request.TransactionID)
		_, err := s.longPoll(ctx, requestTopic(id), func() (done bool, err error) {
			state, err := s.readRequest(ctx, id)
			if err == nil {
				*result.Request = state.view()
			}
			return goal.reachedBy(result.Request), err
		})
		if err != nil {
			return // the batch is stored, so its reply stands
		}
	}
}

// waitsAfterWrite seats the call among the waiters if it prefers to wait. With no seat free it is
// answered at once and not refused, since its write is stored.
func (s *Server) waitsAfterWrite(ctx context.Context) bool {
	x := exchangeOf(ctx)
	if x.prefer.wait == 0 {
		return false
	}
	if x.takeSeat(s.waiters) != nil {
		x.w.Header().Del("Preference-Applied")
		return false
	}
	return true
}

func requestTopic(id uuid.UUID) barrier.Topic {
	return barrier.Topic{Kind: barrier.OnRequest, Name: id.String()}
}

// followRequest reads a request until it reaches the goal or the call's wait ends. Even with an error
// it returns the last state that it read, if any.
func (s *Server) followRequest(ctx context.Context, id uuid.UUID, goal WaitGoal) (latest *wire.Request, err error) {
	var state *requestState
	ranOut, err := s.longPoll(ctx, requestTopic(id), func() (done bool, err error) {
		if state, err = s.readRequest(ctx, id); err != nil {
			return false, err
		}
		latest = new(state.view())
		return goal.reachedBy(latest), nil
	})
	if !ranOut || latest.Inclusion != nil {
		return latest, err
	}
	// A node that cannot be asked leaves the request as the index shows it.
	purpose, mined, _ := s.findMined(ctx, state.request)
	if mined.block == nil || !mined.succeeded || purpose == settle.Cancel ||
		(barrier.Need{Mark: barrier.Index, Height: mined.block.Number}).MetBy(state.chain.Marks) {
		return latest, nil
	}
	return latest, s.barrierTimeout(&finding{
		chain: state.chain, request: state.request, height: &mined.block.Number, Standing: barrier.Standing{WaitingFor: barrier.Index},
	})
}

// streamRequest sends the request whenever it differs, until it reaches the goal. Changes that have no
// event, such as a diagnosis, show at the next heartbeat.
func (s *Server) streamRequest(stream *eventStream, id uuid.UUID, goal WaitGoal) {
	var sent wire.Request
	for {
		stream.waiter.Reset()
		state, err := s.readRequest(stream.r.Context(), id)
		if err != nil && !schema.IsFault(err) {
			return
		}
		if err == nil {
			if latest := state.view(); !reflect.DeepEqual(latest, sent) {
				stream.add("", latest)
				sent = latest
			}
		}
		if !stream.flush() || err == nil && goal.reachedBy(&sent) || !stream.sleep(pauseAfter(err)) {
			return
		}
	}
}
