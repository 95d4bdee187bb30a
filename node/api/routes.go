// Package api is the contract between a node and the commands on its machine:
// HTTP over a Unix socket that only the node's user can open. Everything can be
// done in JSON. The commands send specs and results in node/wire's binary forms instead,
// because their strings are bytes and there can be millions of them.
//
// It may import node/job, overlay and balancer. Package node serves it and node/client calls it.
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

	RouteOpenAPI Route = "GET /openapi.yaml" // OpenAPI
	RouteUsage   Route = "GET /usage"        // Usage; takes ParamHere

	RouteDelays     Route = "GET /delays"     // []Delay, the most recently used link first
	RouteMigrations Route = "GET /migrations" // []Migration, newest first

	RouteWelcome Route = "GET /welcome" // Welcome
	RouteWish    Route = "PUT /welcome" // a config.Wish in, Welcome out

	// RouteOffer takes an encoded catalog. It answers with the entries whose content
	// the node lacks, as their places in four bytes each. RouteUpload takes each such
	// place followed by that content, with the catalog's hash as ParamHash.
	RouteOffer  Route = "POST /inputs"
	RouteUpload Route = "PUT /inputs"

	RouteSubmitJSON Route = "POST /jobs"       // Job in, Submitted out
	RouteResults    Route = "GET /job/results" // lines of Results; takes a Watch as parameters
	RouteOutput     Route = "GET /job/output"  // the ParamStream of ParamTask
	RouteFiles      Route = "GET /job/files"   // []File of ParamTask
	RouteFile       Route = "GET /job/file"    // the content of ParamPath among those

	RouteSubmit    Route = "POST /jobs/binary"   // a binary Spec in, Submitted out; takes ParamAttached
	RouteJobs      Route = "GET /jobs"           // []Status of the node's user, oldest first; takes ParamAll
	RouteRecent    Route = "GET /jobs/recent"    // Recent
	RouteSafety    Route = "GET /job/safety"     // Safety, once that is decided or after 2 s
	RouteStatus    Route = "GET /job"            // Status
	RouteWhy       Route = "GET /job/why"        // Why
	RouteTimeline  Route = "GET /job/timeline"   // Timeline
	RouteSpec      Route = "GET /job/spec"       // a binary Spec
	RouteCatalog   Route = "GET /job/catalog"    // the encoded catalog that was submitted
	RouteTasks     Route = "GET /job/tasks"      // frames with a JSON []Task as their body
	RouteWatch     Route = "POST /job/watch"     // Watch in, frames with binary results out
	RouteBlob      Route = "GET /job/blob"       // the content that ParamHash names
	RouteCancel    Route = "POST /job/cancel"    // Status
	RouteRetry     Route = "POST /job/retry"     // Retried; ParamHash may name an uploaded catalog, with binary needs in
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
	ParamHere     = "here"     // "true" counts no other node
	ParamTask     = "task"     // an index
	ParamStream   = "stream"   // a Stream
	ParamPath     = "path"

	// These are the fields of a Watch, with Cursor.Index as ParamAfter.
	ParamOrder   = "order"
	ParamFollow  = "follow"
	ParamAfter   = "after"
	ParamThrough = "through"
	ParamArrival = "arrival"
	ParamCopy    = "copy"
)

// MaxRequest is the most bytes that a request's body may have. It holds the largest
// job, whose strings take at most twice the bytes that a job's limits count.
const MaxRequest = 2*(job.MaxValueBytes+job.MaxCommandBytes) + 1<<20
