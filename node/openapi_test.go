package node

import (
	"bytes"
	"context"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/config"
)

// description is api.OpenAPI, as a tree of JSON values.
type description struct {
	t        *testing.T
	root     any
	compiler *jsonschema.Compiler
	answered map[api.Route]bool // with 200
}

func describedAPI(t *testing.T) *description {
	d := &description{t: t, compiler: jsonschema.NewCompiler(), answered: map[api.Route]bool{}}
	var tree any
	check(t, yaml.Unmarshal([]byte(api.OpenAPI), &tree))
	text, err := json.Marshal(tree)
	check(t, err)
	d.root, err = jsonschema.UnmarshalJSON(bytes.NewReader(text))
	check(t, err)
	d.compiler.AssertFormat()
	check(t, d.compiler.AddResource("grove:api", d.root))
	return d
}

// A spot is a place in the description.
type spot []string

// at returns the object at a spot, or nil, and where that is after following any $ref.
func (d *description) at(s spot, more ...string) (map[string]any, spot) {
	s = slices.Concat(s, more)
	value := d.root
	for _, key := range s {
		if list, ok := value.([]any); ok {
			k, _ := strconv.Atoi(key)
			value = list[k]
		} else {
			object, _ := value.(map[string]any)
			value = object[key]
		}
	}
	object, _ := value.(map[string]any)
	if ref, ok := object["$ref"].(string); ok {
		return d.at(strings.Split(ref, "/")[1:])
	}
	return object, s
}

func (d *description) operation(route api.Route) spot {
	method, path, _ := strings.Cut(string(route), " ")
	return spot{"paths", path, strings.ToLower(method)}
}

func (d *description) routes() (routes []api.Route) {
	paths, _ := d.at(spot{"paths"})
	for path, item := range paths {
		for method := range item.(map[string]any) {
			if method != "parameters" {
				routes = append(routes, api.Route(strings.ToUpper(method)+" "+path))
			}
		}
	}
	slices.Sort(routes)
	return routes
}

// parameters says of each of a route's whether it is required.
func (d *description) parameters(route api.Route) map[string]bool {
	found, operation := map[string]bool{}, d.operation(route)
	for _, holder := range []spot{operation, operation[:2]} {
		object, _ := d.at(holder)
		list, _ := object["parameters"].([]any)
		for k := range list {
			parameter, _ := d.at(holder, "parameters", strconv.Itoa(k))
			found[parameter["name"].(string)] = parameter["required"] == true
		}
	}
	return found
}

// validate holds a JSON value to the schema at a spot.
func (d *description) validate(s spot, text []byte) {
	d.t.Helper()
	pointer := "grove:api#"
	for _, key := range s {
		pointer += "/" + strings.ReplaceAll(key, "/", "~1")
	}
	schema, err := d.compiler.Compile(pointer)
	check(d.t, err)
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err == nil {
		err = schema.Validate(value)
	}
	if err != nil {
		d.t.Errorf("%v: %v\n%s", s, err, text)
	}
}

// exchange makes a request as any HTTP client would, and holds the answer to the description.
// If the node accepts the request, that must be as described too.
func (d *description) exchange(p *peer, route api.Route, query string, body []byte) (status int, answer []byte) {
	t := d.t
	t.Helper()
	method, path, _ := strings.Cut(string(route), " ")
	request, err := http.NewRequestWithContext(p.ctx, method, "http://grove"+path+"?"+query, bytes.NewReader(body))
	check(t, err)
	transport := http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", p.home.Socket())
	}}
	response, err := transport.RoundTrip(request)
	check(t, err)
	defer func() { _ = response.Body.Close() }()
	if answer, err = io.ReadAll(response.Body); route != api.RouteDown && route != api.RouteLeave {
		check(t, err)
	}

	outcome := "default"
	if response.StatusCode == http.StatusOK {
		outcome, d.answered[route] = "200", true
		d.checkRequest(route, query, body)
	}
	_, described := d.at(d.operation(route), "responses", outcome)
	media := response.Header.Get("Content-Type")
	content, at := d.at(described, "content", media)
	switch {
	case content == nil:
		t.Fatalf("%s answered %d in %q, which is not described: %s", route, response.StatusCode, media, answer)
	case content["schema"] != nil:
		for line := range bytes.Lines(answer) {
			d.validate(append(at, "schema"), line)
		}
	case described[len(described)-1] == "Frames":
		for frames := bytes.NewReader(answer); frames.Len() > 0; {
			frame, err := api.ReadFrame(frames)
			check(t, err)
			head, err := json.Marshal(frame)
			check(t, err)
			d.validate(spot{"components", "schemas", "Frame"}, head)
		}
	}
	return response.StatusCode, answer
}

func (d *description) checkRequest(route api.Route, query string, body []byte) {
	d.t.Helper()
	given, err := url.ParseQuery(query)
	check(d.t, err)
	for name, required := range d.parameters(route) {
		if required && !given.Has(name) {
			d.t.Errorf("%s does without %s, which is described as required", route, name)
		}
		given.Del(name)
	}
	equal(d.t, string(route)+": parameters that are not described", given.Encode(), "")
	if schema, at := d.at(d.operation(route), "requestBody", "content", "application/json", "schema"); schema != nil {
		d.validate(at, body)
	}
}

func (d *description) ok(p *peer, route api.Route, query, body string) string {
	d.t.Helper()
	status, answer := d.exchange(p, route, query, []byte(body))
	if status != http.StatusOK {
		d.t.Fatalf("%s?%s answered %d: %s", route, query, status, answer)
	}
	return string(answer)
}

func (d *description) refuses(p *peer, route api.Route, query, body string, kind api.Kind, words string) {
	d.t.Helper()
	status, answer := d.exchange(p, route, query, []byte(body))
	refusal := decoded[*api.Error](d.t, string(answer))
	refused(d.t, refusal, kind, words)
	equal(d.t, "the status", status, refusal.HTTPStatus())
}

func decoded[T any](t *testing.T, text string) (value T) {
	t.Helper()
	check(t, json.Unmarshal([]byte(text), &value))
	return value
}

// constants returns the values of package api's string constants, by the name of their type.
func constants(t *testing.T) map[string][]string {
	names, err := filepath.Glob("api/*.go")
	check(t, err)
	found := map[string][]string{}
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		check(t, err)
		for node := range ast.Preorder(file) {
			spec, ok := node.(*ast.ValueSpec)
			if !ok || len(spec.Values) != 1 {
				continue
			}
			kind, typed := spec.Type.(*ast.Ident)
			if literal, ok := spec.Values[0].(*ast.BasicLit); ok && literal.Kind == token.STRING {
				value, _ := strconv.Unquote(literal.Value) // it has been parsed
				if typed {
					found[kind.Name] = append(found[kind.Name], value)
				} else if strings.HasPrefix(spec.Names[0].Name, "Param") {
					found["Param"] = append(found["Param"], value)
				}
			}
		}
	}
	for _, values := range found {
		slices.Sort(values)
	}
	return found
}

func TestEveryRouteAndParameterIsDescribed(t *testing.T) {
	t.Parallel()
	d, declared := describedAPI(t), constants(t)
	var routes []string
	parameters := map[string]bool{}
	for _, route := range d.routes() {
		routes = append(routes, string(route))
		maps.Copy(parameters, d.parameters(route))
	}
	equal(t, "the routes", routes, declared["Route"])
	equal(t, "the parameters", slices.Sorted(maps.Keys(parameters)), declared["Param"])
	info, _ := d.at(spot{"info"})
	equal(t, "the version", info["version"], any(strconv.Itoa(api.Version)))
}

// The schemas allow unknown fields, so that clients outlive additions. It is this test that finds one that is left out.
func TestEveryFieldAndConstantIsDescribed(t *testing.T) {
	t.Parallel()
	d, declared, seen := describedAPI(t), constants(t), map[string]bool{}
	var match func(reflect.Type, spot)
	match = func(goType reflect.Type, s spot) {
		schema, s := d.at(s)
		switch kind := goType.Kind(); {
		case schema == nil:
			t.Errorf("%v is missing, for %v", s, goType)
		case goType == reflect.TypeFor[time.Time](), goType == reflect.TypeFor[[]byte]():
		case kind == reflect.Pointer:
			match(goType.Elem(), s)
		case kind == reflect.Slice:
			match(goType.Elem(), append(s, "items"))
		case kind == reflect.String && path.Base(goType.PkgPath()) == "api":
			var values []string
			for _, value := range schema["enum"].([]any) {
				values = append(values, value.(string))
			}
			equal(t, "the values of "+goType.Name(), slices.Sorted(slices.Values(values)), declared[goType.Name()])
		case kind == reflect.Struct:
			seen[goType.Name()] = true
			equal(t, "the name of the schema", s[len(s)-1], goType.Name())
			fields := 0
			for field := range goType.Fields() {
				if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.Anonymous {
					match(field.Type, slices.Concat(s, spot{"allOf", "0"}))
				} else if name != "-" {
					fields++
					match(field.Type, slices.Concat(s, spot{"properties", name}))
				}
			}
			equal(t, "the number of fields of "+goType.Name(), len(schema["properties"].(map[string]any)), fields)
		}
	}
	for _, root := range []any{
		api.Error{}, api.Job{}, api.Submitted{}, api.Recent{}, api.Why{}, api.Safety{}, api.Retried{}, api.Results{}, api.File{}, api.Watch{}, api.Frame{},
		api.Info{}, api.Node{}, api.Usage{}, api.Reach{}, api.Welcome{}, config.Wish{}, api.Terms{}, api.Invitation{}, api.Change{},
		api.Ordered{}, api.Left{}, api.Timeline{}, api.Delay{}, api.Migration{},
	} {
		match(reflect.TypeOf(root), spot{"components", "schemas", reflect.TypeOf(root).Name()})
	}
	schemas, _ := d.at(spot{"components", "schemas"})
	for name, schema := range schemas {
		if schema.(map[string]any)["type"] == "object" && !seen[name] {
			t.Errorf("the schema %s is held to no type: add its type to this test", name)
		}
	}
}
