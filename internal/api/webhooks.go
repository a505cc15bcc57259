package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/finalityd/finalityd/notify"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/wire"
)

const webhooksPath = "/v1/webhooks"

var errNoWebhook = notFound("there is no such webhook", "Check the id against GET "+webhooksPath+".")

// webhookOperation adds what all routes under /v1/webhooks share.
func webhookOperation(op operation) operation {
	op.Path, op.Tag, op.Admin = webhooksPath+op.Path, "Webhooks", true
	if op.Method == http.MethodPost {
		op.Errors = append(op.Errors, http.StatusConflict)
	}
	return op
}

func (s *Server) webhookRoutes() {
	route(s, webhookOperation(operation{
		ID: "createWebhook", Method: http.MethodPost, Summary: "Create a webhook",
		Description: "It starts at the next event. Keep the secret: no read returns it.",
		Body:        wire.WebhookSettings{}, Statuses: []int{http.StatusCreated}, Errors: []int{http.StatusNotFound},
	}), s.createWebhook)
	route(s, webhookOperation(operation{ID: "listWebhooks", Method: http.MethodGet, Summary: "List webhooks"}), s.listWebhooks)
	route(s, webhookOperation(operation{ID: "getWebhook", Method: http.MethodGet, Path: "/{id}", Summary: "Read a webhook"}), s.getWebhook)
	route(s, webhookOperation(operation{
		ID: "changeWebhook", Method: http.MethodPatch, Path: "/{id}", Summary: "Change, pause or resume a webhook",
		Description: "A field that is left out or null stays as it is. New filters apply from the next event.", Body: wire.WebhookSettings{},
	}), s.changeWebhook)
	route(s, webhookOperation(operation{
		ID: "deleteWebhook", Method: http.MethodDelete, Path: "/{id}", Summary: "Delete a webhook and drop its undelivered events",
	}), s.deleteWebhook)
	route(s, webhookOperation(operation{
		ID: "rotateWebhookSecret", Method: http.MethodPost, Path: "/{id}/rotate-secret", Summary: "Replace a webhook's signing secret",
		Body: wire.Rotation{}, OptionalBody: true,
	}), s.rotateWebhookSecret)
	s.deliveryRoutes()
}

// WebhookPath is the parameter of the routes under a webhook.
type WebhookPath struct {
	ID string `path:"id" doc:"The webhook's id."`
}

// webhookID returns the nil id, which no webhook has, for what cannot be an id.
func (p WebhookPath) webhookID() uuid.UUID {
	if id, err := uuid.Parse(p.ID); err == nil {
		return id
	}
	return uuid.Nil
}

type keyedWebhook struct {
	Keyed
	WebhookPath
}

func foundWebhook(hook *schema.Webhook, err error) (*schema.Webhook, error) {
	if errors.Is(err, schema.ErrNotFound) {
		err = errNoWebhook
	}
	return hook, err
}

// editWebhook changes a webhook under its lock.
func editWebhook(ctx context.Context, tx *schema.Tx, id uuid.UUID, edit func(*schema.Webhook)) error {
	hook, err := foundWebhook(tx.LockWebhook(ctx, id))
	if err != nil {
		return err
	}
	edit(hook)
	return tx.SaveWebhook(ctx, hook)
}

func viewWebhook(hook *schema.Webhook) wire.Webhook {
	view := wire.Webhook{
		ID: hook.ID.String(), Description: hook.Description,
		Events: hook.Filter.Types, ChainID: hook.Filter.ChainID, Addresses: hook.Filter.Addresses,
		HeaderNames: append([]string{}, slices.Sorted(maps.Keys(hook.Target.Headers))...),
		Paused:      hook.PauseReason != "", PauseReason: hook.PauseReason,
		Pending: hook.Pending, Failed: hook.Failed, CreatedAt: hook.CreatedAt.UTC(),
	}
	if u, err := url.Parse(hook.Target.URL); err == nil {
		u.User = nil
		view.URL = u.String()
	}
	for _, old := range hook.Target.OldKeys { // which end in order
		if old.Until.After(time.Now()) {
			view.OverlapEnds = &old.Until
		}
	}
	return view
}

func (s *Server) readWebhook(ctx context.Context, id uuid.UUID) (*schema.Webhook, error) {
	return foundWebhook(schema.Get(ctx, s.store, func(r schema.Reader) (*schema.Webhook, error) { return r.Webhook(ctx, id) }))
}

// replyWithSecret is also the reply to a repeated write, or a lost reply would lose the secret.
func (s *Server) replyWithSecret(ctx context.Context, id uuid.UUID) (*reply[wire.Webhook], error) {
	hook, err := s.readWebhook(ctx, id)
	if err != nil {
		return nil, err
	}
	view := viewWebhook(hook)
	view.Secret = notify.Secret(hook.Target.Key)
	return replyWith(view, nil)
}

func (s *Server) createWebhook(ctx context.Context, in *struct{ Keyed }) (*reply[wire.Webhook], error) {
	var settings wire.WebhookSettings
	key, err := in.decodeKeyed(ctx, &settings)
	if err != nil {
		return nil, err
	}
	if settings.URL == nil {
		return nil, wire.Invalid("url", "is required")
	}
	if err := s.cleanWebhookSettings(ctx, &settings); err != nil {
		return nil, err
	}
	id, err := writeOnce(ctx, s, key, settings, func(tx *schema.Tx) (uuid.UUID, error) {
		hook := &schema.Webhook{ID: uuid.Must(uuid.NewV7())}
		applyWebhookSettings(hook, settings)
		notify.Rotate(&hook.Target, time.Now(), 0)
		added, err := tx.AddWebhook(ctx, hook, wire.MaxWebhooks)
		if err == nil && !added {
			err = &wire.Problem{
				Status: http.StatusConflict, Code: wire.CodeNotApplicable, Data: map[string]any{"limit": wire.MaxWebhooks},
				Detail: fmt.Sprintf("there are already %d webhooks, which is the limit", wire.MaxWebhooks), Fix: "Delete one first.",
			}
		}
		return hook.ID, err
	})
	if err != nil {
		return nil, err
	}
	setHeader(ctx, "Location", webhooksPath+"/"+id.String())
	return s.replyWithSecret(ctx, id)
}

func (s *Server) listWebhooks(ctx context.Context, in *struct{ Paging }) (*reply[wire.List[wire.Webhook]], error) {
	after, err := in.afterID()
	if err != nil {
		return nil, err
	}
	hooks, err := schema.Get(ctx, s.store, func(r schema.Reader) ([]*schema.Webhook, error) { return r.Webhooks(ctx, after, in.Limit+1) })
	return replyWith(pageOf(hooks, in.Limit, func(hook *schema.Webhook) (wire.Webhook, string) { return viewWebhook(hook), hook.ID.String() }), err)
}

func (s *Server) getWebhook(ctx context.Context, in *WebhookPath) (*reply[wire.Webhook], error) {
	hook, err := s.readWebhook(ctx, in.webhookID())
	if err != nil {
		return nil, err
	}
	return replyWith(viewWebhook(hook), nil)
}

func (s *Server) changeWebhook(ctx context.Context, in *WebhookPath) (*reply[wire.Webhook], error) {
	var settings wire.WebhookSettings
	if err := decodeBody(ctx, &settings); err != nil {
		return nil, err
	}
	if err := s.cleanWebhookSettings(ctx, &settings); err != nil {
		return nil, err
	}
	var view wire.Webhook
	err := s.store.Write(ctx, func(tx *schema.Tx) error {
		return editWebhook(ctx, tx, in.webhookID(), func(hook *schema.Webhook) {
			applyWebhookSettings(hook, settings)
			view = viewWebhook(hook)
		})
	})
	return replyWith(view, err)
}

func (s *Server) deleteWebhook(ctx context.Context, in *WebhookPath) (*reply[wire.WebhookDeleted], error) {
	var deleted wire.WebhookDeleted
	err := s.store.Write(ctx, func(tx *schema.Tx) error {
		hook, err := foundWebhook(tx.LockWebhook(ctx, in.webhookID()))
		if err != nil {
			return err
		}
		tx.DeleteWebhook(hook.ID)
		deleted = wire.WebhookDeleted{ID: hook.ID.String(), Dropped: hook.Pending + hook.Failed}
		return nil
	})
	return replyWith(deleted, err)
}

func (s *Server) rotateWebhookSecret(ctx context.Context, in *keyedWebhook) (*reply[wire.Webhook], error) {
	var rotation wire.Rotation
	key, err := in.decodeKeyed(ctx, &rotation)
	if err != nil {
		return nil, err
	}
	id, overlap := in.webhookID(), *cmp.Or(rotation.OverlapSeconds, new(uint64(wire.DefaultOverlapSeconds)))
	if overlap > wire.MaxOverlapSeconds {
		return nil, wire.Invalid("overlapSeconds", fmt.Sprintf("must be at most %d", wire.MaxOverlapSeconds))
	}
	_, err = writeOnce(ctx, s, key, []any{id, overlap}, func(tx *schema.Tx) (uuid.UUID, error) {
		return id, editWebhook(ctx, tx, id, func(hook *schema.Webhook) {
			notify.Rotate(&hook.Target, time.Now(), time.Duration(overlap)*time.Second)
		})
	})
	if err != nil {
		return nil, err
	}
	return s.replyWithSecret(ctx, id)
}
