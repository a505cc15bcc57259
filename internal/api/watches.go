package api

import (
	"context"
	"errors"
	"net/http"

	"github.com/google/uuid"

	"github.com/finalityd/finalityd/internal/watch/deposit"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/wire"
)

const watchesPath = "/v1/watches"

var errNoWatch = notFound("there is no such watch", "Look for it with GET "+watchesPath+"?address=, or add it under a new Idempotency-Key.")

func (s *Server) watchRoutes() {
	const tag = "Watches"
	route(s, operation{
		ID: "createWatch", Method: http.MethodPost, Path: watchesPath, Tag: tag, Summary: "Watch an address",
		Description: "A chain, address and token have one watch. The same again attaches to it, with 200.",
		Body:        wire.NewWatch{}, Statuses: []int{201, 200}, Errors: []int{404, 409},
	}, s.createWatch)
	route(s, operation{
		ID: "createWatches", Method: http.MethodPost, Path: watchesPath + "/batch", Tag: tag, Summary: "Watch many addresses",
		Description: "Each item succeeds or fails alone, and has its result at the same place in the reply.",
		Body:        wire.WatchBatch{}, Errors: []int{409},
	}, s.createWatches)
	route(s, operation{ID: "listWatches", Method: http.MethodGet, Path: watchesPath, Tag: tag, Summary: "List watches, oldest first", Errors: []int{404}}, s.listWatches)
	route(s, operation{ID: "getWatch", Method: http.MethodGet, Path: watchesPath + "/{id}", Tag: tag, Summary: "Read a watch"}, s.getWatch)
	route(s, operation{
		ID: "deleteWatch", Method: http.MethodDelete, Path: watchesPath + "/{id}", Tag: tag, Summary: "Delete a watch",
		Description: "Nothing more is reported, not even of transfers that it has reported as included.",
	}, s.deleteWatch)
}

// WatchPath is the parameter of the routes under a watch.
type WatchPath struct {
	ID string `path:"id" doc:"The watch's id."`
}

// with runs use on the id, and turns a watch that is not there into its problem.
func (p WatchPath) with(use func(uuid.UUID) error) error {
	id, err := uuid.Parse(p.ID)
	if err != nil {
		return errNoWatch
	}
	if err = use(id); errors.Is(err, schema.ErrNotFound) {
		return errNoWatch
	}
	return err
}

func (s *Server) getWatch(ctx context.Context, in *WatchPath) (*reply[wire.Watch], error) {
	var watch *deposit.Standing
	err := in.with(func(id uuid.UUID) (err error) {
		watch, err = schema.Get(ctx, s.store, func(r schema.Reader) (*deposit.Standing, error) { return r.Watch(ctx, id) })
		return err
	})
	if err != nil {
		return nil, err
	}
	return replyWith(watch.View(), nil)
}

func (s *Server) deleteWatch(ctx context.Context, in *WatchPath) (*struct{}, error) {
	return nil, in.with(func(id uuid.UUID) error {
		return s.store.Write(ctx, func(tx *schema.Tx) error { return tx.DeleteWatch(ctx, id) })
	})
}

type listWatchesInput struct {
	ChainID heightParam  `query:"chainId"`
	Address addressParam `query:"address"`
	Paging
}

func (s *Server) listWatches(ctx context.Context, in *listWatchesInput) (*reply[wire.List[wire.Watch]], error) {
	after, err := in.afterID()
	if err != nil {
		return nil, err
	}
	filter := schema.WatchFilter{ChainID: in.ChainID.value, Address: in.Address.value, After: after}
	if filter.ChainID != nil {
		if err := s.checkChain(*filter.ChainID); err != nil {
			return nil, err
		}
	}
	watches, err := schema.Get(ctx, s.store, func(r schema.Reader) ([]*deposit.Standing, error) { return r.Watches(ctx, filter, in.Limit+1) })
	return replyWith(pageOf(watches, in.Limit, func(watch *deposit.Standing) (wire.Watch, string) { return watch.View(), watch.ID.String() }), err)
}
