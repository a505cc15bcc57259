package api

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/finalityd/finalityd/barrier"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/wire"
)

const (
	jsonType     = "application/json"
	streamType   = "text/event-stream"
	schemaPrefix = "#/components/schemas/"
)

// humaConfig leaves out huma's docs page, schema routes and $schema links.
func humaConfig(version string) huma.Config {
	schemas := huma.NewMapRegistry(schemaPrefix, huma.DefaultSchemaNamer)
	schemas.RegisterTypeAlias(reflect.TypeFor[humaProblem](), reflect.TypeFor[wire.Problem]())
	format := huma.Format{Marshal: encodeReply, Unmarshal: decodeJSON}
	return huma.Config{
		OpenAPI: &huma.OpenAPI{
			Info: &huma.Info{Title: "finalityd", Version: version, Description: "Did this EVM payment happen, for good, and may I send it again?"},
			Components: &huma.Components{
				Schemas:         schemas,
				SecuritySchemes: map[string]*huma.SecurityScheme{"bearer": {Type: "http", Scheme: "bearer"}},
			},
			Security: []map[string][]string{{"bearer": {}}, {}},
		},
		// Huma finds the format of application/problem+json by its suffix.
		Formats: map[string]huma.Format{jsonType: format, "json": format},
	}
}

// encodeReply does not count a client that has gone as a failure, over which huma would panic.
func encodeReply(w io.Writer, value any) error {
	encoded, err := json.Marshal(value)
	if err == nil {
		_, _ = w.Write(append(encoded, '\n'))
	}
	return err
}

func jsonContent(doc *huma.OpenAPI, value any, nameHint string) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{jsonType: {Schema: doc.Components.Schemas.Schema(reflect.TypeOf(value), true, nameHint)}}
}

func textHeader(name, description string) *huma.Param {
	return &huma.Param{Name: name, In: "header", Description: description, Schema: &huma.Schema{Type: huma.TypeString}}
}

// document is the part of a route's description that does not follow from its types.
func (op *operation) document() huma.Operation {
	documented := huma.Operation{
		OperationID: op.ID, Method: op.Method, Path: op.Path, Summary: op.Summary, Description: op.Description,
		Errors: slices.Concat(op.Errors, []int{400, 401, 403, 422, 503}),
	}
	if op.Tag != "" {
		documented.Tags = []string{op.Tag}
	}
	if len(op.Statuses) > 0 {
		documented.DefaultStatus = op.Statuses[0]
	}
	if op.Admin {
		documented.Description = strings.TrimSpace(op.Description + " Needs the admin token, once one is set.")
	}
	if strings.Contains(op.Path, "{") {
		documented.Errors = append(documented.Errors, http.StatusNotFound)
	}
	if op.Body != nil {
		documented.Errors = append(documented.Errors, http.StatusRequestEntityTooLarge)
	}
	if op.Waits {
		documented.Parameters = append(documented.Parameters, textHeader("Prefer", "wait=N holds the reply for up to N seconds (RFC 7240)."))
		documented.Errors = append(documented.Errors, http.StatusTooManyRequests)
	}
	return documented
}

// documentRest adds to what huma has described. Had huma been told of the body, it would read it itself.
func (op *operation) documentRest(doc *huma.OpenAPI) {
	documented := operationOf(doc.Paths[op.Path], op.Method)
	if op.Body != nil {
		documented.RequestBody = &huma.RequestBody{Required: !op.OptionalBody, Content: jsonContent(doc, op.Body, op.ID+"Body")}
	}
	replies := documented.Responses
	if op.Streams != nil {
		content := jsonContent(doc, op.Reply, "")
		content[streamType] = jsonContent(doc, op.Streams, "")[jsonType]
		replies["200"].Content, replies["200"].Description = content, "As a stream, the schema is that of each event's data."
	}
	for _, status := range op.Statuses {
		same := *replies[strconv.Itoa(op.Statuses[0])]
		same.Description = http.StatusText(status)
		replies[strconv.Itoa(status)] = &same
	}
	for status, response := range replies {
		op.documentReply(status, response)
	}
	for _, param := range documented.Parameters {
		refineParam(param)
	}
}

func (op *operation) documentReply(status string, response *huma.Response) {
	addHeader := func(name, description string) {
		if response.Headers == nil {
			response.Headers = map[string]*huma.Header{}
		}
		response.Headers[name] = &huma.Header{Description: description, Schema: &huma.Schema{Type: huma.TypeString}}
	}
	if description, ok := refusals[status]; ok {
		response.Description = description
	}
	switch {
	case status == "401":
		addHeader("WWW-Authenticate", "The Bearer challenge.")
		return // the call got no further
	case status == "429" || status == "503":
		addHeader("Retry-After", "Seconds to wait, if the problem is retryable.")
	case status == "201" || status == "200" && slices.Contains(op.Statuses, http.StatusCreated), status == "202" && op.ID == "testWebhook":
		addHeader("Location", "The path of what was created.")
	case status == "504" && op.Method == http.MethodPost:
		addHeader("Location", "The request's statusUrl. The write is stored.")
	}
	if op.Method == http.MethodPost {
		addHeader(keyHeader, "The key in force: the caller's, or a made-up one.")
	}
	if op.Waits {
		addHeader("Preference-Applied", "The preferences that were asked for, with the wait as clamped.")
	}
}

// refineParam gives a type to a parameter that parses itself. It runs once the route is made, or huma
// would refuse the other spellings that the parameter takes.
func refineParam(param *huma.Param) {
	switch name := param.Name; {
	case slices.Contains([]string{"chainId", "minBlock", "fromBlock", "atOrBefore", "nonce"}, name), name == "block" && param.In == "query":
		param.Schema = &huma.Schema{Type: huma.TypeInteger, Format: "int64", Minimum: new(0.0)}
	case name == "createdAfter" || name == "createdBefore":
		param.Schema = &huma.Schema{Type: huma.TypeString, Format: "date-time"}
	case name == "level":
		param.Schema = new(enumOf(barrier.Safe, barrier.Finalized))
	case hexSchema(name) != "":
		param.Schema = refTo(hexSchema(name))
	}
}

// finishOpenAPI adds what huma cannot tell from the routes.
func finishOpenAPI(doc *huma.OpenAPI) {
	registry := doc.Components.Schemas
	events := eventSchemas(doc)
	problemData := registry.Schema(reflect.TypeFor[ProblemData](), true, "")
	refineSchemas(registry)

	schemas := registry.Map()
	maps.Copy(schemas, events)
	schemas["ProblemData"].AdditionalProperties = true
	schemas["Problem"].Properties["data"] = problemData
	for name, example := range examples() {
		schemas[name].Examples = []any{example}
	}
	documentWebhooks(doc)
	documentService(doc)

	doc.Paths[webhooksPath].Post.RequestBody.Content[jsonType].Schema = refTo("NewWebhook")
	statuses := paramOf(doc.Paths["/v1/transaction-requests"].Get, "status")
	statuses.Schema, statuses.Explode = &huma.Schema{Type: huma.TypeArray, Items: refTo("Status")}, new(false)
	paramOf(doc.Paths[webhooksPath+"/{id}/deliveries"].Get, "status").Schema = refTo("DeliveryStatus")
}

// documentService describes the routes that huma does not serve.
func documentService(doc *huma.OpenAPI) {
	add := func(path, id, summary, media string, body *huma.Schema, refused ...string) *huma.Operation {
		op := &huma.Operation{OperationID: id, Summary: summary, Tags: []string{"Service"}, Responses: map[string]*huma.Response{
			"200": {Description: http.StatusText(http.StatusOK), Content: map[string]*huma.MediaType{media: {Schema: body}}},
		}}
		for _, status := range refused {
			op.Responses[status] = &huma.Response{Content: map[string]*huma.MediaType{problemType: {Schema: refTo("Problem")}}}
			new(operation).documentReply(status, op.Responses[status])
		}
		doc.Paths[path] = &huma.PathItem{Get: op}
		return op
	}
	probe := func(status string) *huma.Schema {
		return &huma.Schema{Type: huma.TypeObject, Required: []string{"status"}, Properties: map[string]*huma.Schema{"status": new(enumOf(status))}}
	}
	noToken := []map[string][]string{{}}
	add("/healthz", "getHealth", "Check that the process runs", jsonType, probe("ok")).Security = noToken
	add("/readyz", "getReadiness", "Check that the replica should get traffic", jsonType, probe("ready"), "503").Security = noToken
	add("/metrics", "getMetrics", "Read the metrics, for Prometheus", "text/plain", &huma.Schema{Type: huma.TypeString}, "401", "403")
	add("/openapi.json", "getOpenAPI", "Read this document", jsonType, &huma.Schema{Type: huma.TypeObject, AdditionalProperties: true}, "401", "403")
}

// OpenAPI returns the document that a server of this version gives at /openapi.json.
func OpenAPI(version string) ([]byte, error) {
	return json.Marshal(New(Config{Store: new(schema.Store), Version: version}).api.OpenAPI())
}

func paramOf(op *huma.Operation, name string) *huma.Param {
	return op.Parameters[slices.IndexFunc(op.Parameters, func(p *huma.Param) bool { return p.Name == name })]
}

func operationOf(item *huma.PathItem, method string) *huma.Operation {
	return map[string]*huma.Operation{
		http.MethodGet: item.Get, http.MethodPost: item.Post, http.MethodPut: item.Put, http.MethodPatch: item.Patch, http.MethodDelete: item.Delete,
	}[method]
}
