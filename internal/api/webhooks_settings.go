package api

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/notify"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/wire"
)

// cleanWebhookSettings checks the fields that are given, and rewrites them as they are stored.
func (s *Server) cleanWebhookSettings(ctx context.Context, settings *wire.WebhookSettings) (err error) {
	if text := settings.Description; text != nil && (len(*text) > wire.MaxDescriptionSize || strings.ContainsRune(*text, 0)) {
		return wire.Invalid("description", fmt.Sprintf("must be at most %d bytes, with no NUL", wire.MaxDescriptionSize))
	}
	if settings.Events, err = cleanSet("events", settings.Events, cleanEventType); err != nil {
		return err
	}
	if len(settings.Addresses) > wire.MaxWebhookAddresses {
		return wire.Invalid("addresses", fmt.Sprintf("at most %d are allowed", wire.MaxWebhookAddresses))
	}
	if settings.Addresses, err = cleanSet("addresses", settings.Addresses, cleanAddress); err != nil {
		return err
	}
	if settings.Headers != nil {
		if settings.Headers, err = notify.CheckHeaders(settings.Headers); err != nil {
			return err
		}
	}
	if settings.ChainID != nil && *settings.ChainID != 0 {
		if err := s.checkChain(*settings.ChainID); err != nil {
			return err
		}
	}
	if settings.URL != nil {
		*settings.URL, err = s.config.Webhooks.CheckURL(ctx, *settings.URL)
	}
	return err
}

// cleanSet cleans each member in place, and drops order and repeats. Nil stays nil.
func cleanSet(field string, members []string, clean func(string) (string, error)) (_ []string, err error) {
	for i := range members {
		if members[i], err = clean(members[i]); err != nil {
			return nil, wire.Invalid(fmt.Sprintf("%s[%d]", field, i), err.Error())
		}
	}
	slices.Sort(members)
	return slices.Compact(members), nil
}

func cleanEventType(text string) (string, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	for _, known := range wire.EventTypes {
		if family, _, _ := strings.Cut(string(known), "."); text == string(known) || text == family+".*" {
			return text, nil
		}
	}
	return "", fmt.Errorf("%.60q is not one of %s, or a family such as transaction.*", text, wire.EventTypes)
}

func cleanAddress(text string) (string, error) {
	var address addressParam
	err := address.UnmarshalText([]byte(text))
	return chain.LowerHex(*address.value), err
}

func applyWebhookSettings(hook *schema.Webhook, settings wire.WebhookSettings) {
	hook.Target.URL = *cmp.Or(settings.URL, &hook.Target.URL)
	hook.Description = *cmp.Or(settings.Description, &hook.Description)
	if settings.Headers != nil {
		hook.Target.Headers = settings.Headers
	}
	if settings.Events != nil {
		hook.Filter.Types = settings.Events
	}
	if settings.Addresses != nil {
		hook.Filter.Addresses = settings.Addresses
	}
	if settings.ChainID != nil {
		if hook.Filter.ChainID = settings.ChainID; *settings.ChainID == 0 {
			hook.Filter.ChainID = nil
		}
	}
	if settings.Paused != nil {
		if hook.PauseReason = cmp.Or(hook.PauseReason, wire.PausedByOperator); !*settings.Paused {
			hook.PauseReason = ""
		}
	}
}
