// Package api is the contract between a node and the commands on its machine:
// HTTP over a Unix socket that only the node's user can open. Listings are JSON.
// Specs and results travel in node/wire's binary forms, because their strings
// are bytes and there can be millions of them.
//
// It may import node/job and overlay. Package node serves it and node/client calls it.
package api

import "github.com/grovegrid/grove/node/job"

// Version rises with every change that an older command or node would misread.
const Version = 1

// Route is an HTTP method and a path, as http.ServeMux takes them.
type Route string

// The routes. Those about one job take ParamJob, and are passed on to a node that
// has it. RouteInfo and RouteDown never change,
// so that a command can name and stop a node of any version.
const (
	RouteInfo   Route = "GET /info"    // Info
	RouteDown   Route = "POST /down"   // an empty body, which ends when the home is free
	RouteNodes  Route = "GET /nodes"   // []Node
	RouteReach  Route = "GET /reach"   // Reach
	RouteInvite Route = "POST /invite" // Terms in, Invitation out
	RouteOrder  Route = "POST /order"  // Change in, Ordered out
	RouteLeave  Route = "POST /leave"  // Left, which ends when the home is free; takes ParamForce

	RouteWelcome Route = "GET /welcome" // Welcome
	RouteWish    Route = "PUT /welcome" // a config.Wish in, Welcome out

	// RouteOffer takes an encoded catalog. It answers with the entries whose content
	// the node lacks, as their places in four bytes each. RouteUpload takes each such
	// place followed by that content, with the catalog's hash as ParamHash.
	RouteOffer  Route = "POST /inputs"
	RouteUpload Route = "PUT /inputs"

	RouteSubmit    Route = "POST /jobs"          // a binary Spec in, Submitted out; takes ParamAttached
	RouteJobs      Route = "GET /jobs"           // []Status of the node's user, oldest first; takes ParamAll
	RouteSafety    Route = "GET /job/safety"     // Safety, once that is decided or after 2 s
	RouteStatus    Route = "GET /job"            // Status
	RouteWhy       Route = "GET /job/why"        // Why
	RouteSpec      Route = "GET /job/spec"       // a binary Spec
	RouteCatalog   Route = "GET /job/catalog"    // the encoded catalog that was submitted
	RouteTasks     Route = "GET /job/tasks"      // frames with a JSON []Task as their body
	RouteWatch     Route = "POST /job/watch"     // Watch in, frames with binary results out
	RouteBlob      Route = "GET /job/blob"       // the content that ParamHash names
	RouteCancel    Route = "POST /job/cancel"    // Status
	RouteRetry     Route = "POST /job/retry"     // Retried; ParamHash may name an uploaded catalog
	RouteCollected Route = "POST /job/collected" // Status
	RouteRemove    Route = "DELETE /job"         // the last Status; takes ParamForce
)

// The query parameters.
const (
	ParamJob      = "job"      // an ID, a name, "last", or the start of an ID
	ParamHash     = "hash"     // in hexadecimal
	ParamForce    = "force"    // "true" or "false"
	ParamAll      = "all"      // "true" adds other users' jobs, for an admin
	ParamAttached = "attached" // "true" if the submitter will read the results as they come
)

// MaxRequest is the most bytes that a request's body may have. It holds the largest
// job, whose strings take at most twice the bytes that a job's limits count.
const MaxRequest = 2*(job.MaxValueBytes+job.MaxCommandBytes) + 1<<20
