package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
)

func (l *loader) readFile() error {
	text, err := ReadText(l.serve.Config)
	if err != nil {
		return err
	}
	if !utf8.Valid(text) {
		return errNotUTF8
	}
	var document map[string]any
	if err := toml.Unmarshal(text, &document); err != nil {
		// The parser's own message can quote the line.
		const advice = `not valid TOML: write each key once, as key = "text" in straight quotes, and a Windows path in 'single quotes'`
		if failure, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := failure.Position()
			return fmt.Errorf("line %d, column %d: %s", line, column, advice)
		}
		return errors.New(advice)
	}
	keys := slices.DeleteFunc(l.names(), func(name string) bool { return name == "config" })
	top, err := newTable(document, append(keys, "chain"))
	if err != nil {
		return err
	}
	var routes, routeTables []any
	for _, entry := range top.list("route") {
		if _, isTable := entry.(map[string]any); isTable {
			routeTables = append(routeTables, entry)
		} else {
			routes = append(routes, entry)
		}
	}
	top["route"] = routes

	if err := l.apply(top, []string{"dev"}); err != nil {
		return err
	}
	l.applyDev()
	if err := l.apply(top, keys); err != nil {
		return err
	}
	for i, entry := range top.list("chain") {
		if err := l.addChain(entry); err != nil {
			return fmt.Errorf("[[chain]] table %d: %w", i+1, err)
		}
	}
	described := map[string]bool{}
	for i, entry := range routeTables {
		if err := l.addRoute(entry, described); err != nil {
			return fmt.Errorf("[[route]] table %d: %w", i+1, err)
		}
	}
	return nil
}

// apply sets those of the named flags that the table has. A value that is overruled is still checked.
func (l *loader) apply(t table, names []string) error {
	for _, name := range names {
		if err := l.applyOne(t, name); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (l *loader) applyOne(t table, name string) error {
	flag := l.flags[name]
	if l.given[name] {
		defer preserve(flag)()
	}
	if _, isList := t[name].([]any); isList && !flag.IsSlice() {
		return errNotScalar
	}
	for _, entry := range t.list(name) {
		text, err := scalar(entry)
		if err != nil {
			return err
		}
		if flag.Tag.Type == "path" && text != "" && !filepath.IsAbs(text) && !strings.HasPrefix(text, "~/") {
			text = filepath.Join(filepath.Dir(l.serve.Config), text)
		}
		// The file has lists, so a comma in it separates nothing.
		if flag.IsSlice() && flag.Tag.Sep != -1 {
			text = strings.ReplaceAll(text, ",", `\,`)
		}
		if err := set(flag, text); err != nil {
			return err
		}
	}
	return nil
}

// chainKeys names the flags of Chain.
func (l *loader) chainKeys() []string {
	return slices.DeleteFunc(l.names(), func(name string) bool { return l.flags[name].Group == nil })
}

func (l *loader) addChain(entry any) error {
	t, err := newTable(entry, append(l.chainKeys(), "id", "rpc", "headers"))
	if err != nil {
		return err
	}
	var id uint64
	if err := read(t, "id", &id, parseChainID); err != nil {
		return err
	}
	if id == 0 {
		return errors.New("id is missing: add the chain's id, as in id = 1")
	}
	if _, twice := l.serve.Chains[id]; twice {
		return fmt.Errorf("chain %d has a table already: merge the two", id)
	}
	headers, err := t.headers()
	if err != nil {
		return err
	}
	if len(headers) > 0 && len(t.list("rpc")) == 0 {
		return errors.New("headers go only to the nodes of their own table: add rpc to it")
	}
	for _, node := range t.list("rpc") {
		endpoint, err := chainEndpoint(node, id, headers)
		if err != nil {
			return fmt.Errorf("rpc: %w", err)
		}
		l.serve.Endpoints = append(l.serve.Endpoints, endpoint)
	}

	// The flags write to Shared, so it stands in for this chain's settings meanwhile.
	shared := l.serve.Shared
	defer func() { l.serve.Shared = shared }()
	if err := l.apply(t, l.chainKeys()); err != nil {
		return err
	}
	for _, name := range l.chainKeys() {
		if t[name] != nil && l.given[name] {
			l.serve.Warnings = append(l.serve.Warnings, fmt.Sprintf("--%s or %s overrules the %[1]s of chain %[3]d in the file", name, variable(name), id))
		}
	}
	if l.serve.Chains == nil {
		l.serve.Chains = map[uint64]Chain{}
	}
	l.serve.Chains[id] = l.serve.Shared
	return nil
}

// chainEndpoint reads a URL, or a table with a URL and headers for that node alone.
func chainEndpoint(node any, chainID uint64, shared map[string]string) (Endpoint, error) {
	if _, isTable := node.(map[string]any); !isTable {
		node = map[string]any{"url": node}
	}
	endpoint := Endpoint{ChainID: chainID, Headers: maps.Clone(shared)}
	t, err := newTable(node, []string{"url", "headers"})
	if err != nil {
		return endpoint, err
	}
	if err := read(t, "url", &endpoint.URL, parseURL); err != nil {
		return endpoint, err
	}
	if endpoint.URL == "" {
		return endpoint, errors.New("url is missing: add it")
	}
	own, err := t.headers()
	maps.Copy(endpoint.Headers, own)
	return endpoint, err
}

// addRoute reads a route's table. If --route has named the route, that URL stands and the table adds the rest.
func (l *loader) addRoute(entry any, described map[string]bool) error {
	t, err := newTable(entry, []string{"name", "url", "headers", "chain-id", "resend-interval", "once", "sync"})
	if err != nil {
		return err
	}
	var route Route
	route.Headers, err = t.headers()
	if err := cmp.Or(err,
		read(t, "name", &route.Name, parseRouteName),
		read(t, "url", &route.URL, parseURL),
		read(t, "chain-id", &route.ChainID, parseChainID),
		read(t, "resend-interval", &route.Interval, parseDuration),
		read(t, "once", &route.Once, parseSwitch),
		read(t, "sync", &route.Sync, parseSwitch),
	); err != nil {
		return err
	}
	named := slices.IndexFunc(l.serve.Routes, func(other Route) bool { return other.Name == route.Name })
	switch {
	case route.Name == "":
		return errors.New("name is missing: add the name that requests will give as broadcast")
	case described[route.Name]:
		return fmt.Errorf("route %s has a table already: give each route its own name", route.Name)
	case route.Once && route.Interval != 0:
		return errors.New("once and resend-interval contradict each other: keep one")
	case named >= 0:
		route.URL = l.serve.Routes[named].URL
		l.serve.Routes[named] = route
	case route.URL == "":
		return fmt.Errorf("url is missing: add it, or give --route %s=URL", route.Name)
	default:
		l.serve.Routes = append(l.serve.Routes, route)
	}
	described[route.Name] = true
	return nil
}
