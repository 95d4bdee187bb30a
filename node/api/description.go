package api

import _ "embed"

// OpenAPI describes every Route. Tests in package node hold it to the types and to a running node.
//
//go:embed openapi.yaml
var OpenAPI string

// MediaType returns the Content-Type of the route's answer, unless that is an Error.
func (r Route) MediaType() string {
	switch r {
	case RouteOpenAPI:
		return "application/yaml"
	case RouteResults:
		return "application/x-ndjson"
	case RouteDown, RouteOffer, RouteUpload, RouteSpec, RouteCatalog, RouteTasks, RouteWatch, RouteBlob, RouteOutput, RouteFile:
		return "application/octet-stream"
	}
	return "application/json"
}
