package web

import (
	"crypto/subtle"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"
)

// policy lets the page load only its own files, and forbids it to turn any string into markup or code.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// guarded refuses a request that another site has had the browser make, whether under that
// site's origin or under a name of its own that it has pointed at loopback.
func guarded(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin") // under no-referrer, the page's own Origin may be "null"
		h.Set("Cache-Control", "no-store")

		// Any port will do, since ssh may forward from another.
		host, origin, site := (&url.URL{Host: r.Host}).Hostname(), r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
		switch {
		case host != "127.0.0.1" && host != "localhost":
			reply(w, http.StatusMisdirectedRequest, problem{Message: "The dashboard answers only as 127.0.0.1 or localhost. From another machine, forward its port with ssh -L."})
		case origin != "" && origin != "http://"+r.Host, site != "" && site != "same-origin" && site != "none":
			reply(w, http.StatusForbidden, problem{Message: "The dashboard takes no requests from other pages. Paste its address into the address bar."})
		default:
			next.ServeHTTP(w, r)
		}
	}
}

// withToken wants the token in a header. A cookie would also go to every other port of loopback.
func withToken(token string, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		given, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		if !ok || given == "" || subtle.ConstantTimeCompare([]byte(given), []byte(token)) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			reply(w, http.StatusUnauthorized, problem{Message: "This page lacks the token. Open the whole address that `grove ui` printed: each run has a new one."})
			return
		}
		next.ServeHTTP(w, r)
	}
}

// mediaTypes does not leave them to the system's tables: a browser refuses a module or a style sheet of another type.
var mediaTypes = map[string]string{".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml"}

// assets serves the page's files, which hold nothing of the user's and need no token.
func assets(page fs.FS) http.HandlerFunc {
	files := http.FileServerFS(page)
	return func(w http.ResponseWriter, r *http.Request) {
		if kind, ok := mediaTypes[path.Ext(r.URL.Path)]; ok {
			w.Header().Set("Content-Type", kind)
		}
		files.ServeHTTP(w, r)
	}
}
