package web

import (
	_ "embed" // The page's template is embedded.
	"html/template"
	"net/http"
	"time"

	"github.com/allot-sched/allot/serve"
)

// shownJobs keeps the page small.
const shownJobs = 500

//go:embed page.html
var pageText string

var page = template.Must(template.New("page").Funcs(template.FuncMap{
	"clock": func(unix float64) string { return time.Unix(int64(unix), 0).UTC().Format(time.DateTime) },
	"span":  func(seconds float64) time.Duration { return time.Duration(seconds) * time.Second },
	"minus": func(a, b float64) float64 { return a - b },
}).Parse(pageText))

func writePage(w http.ResponseWriter, status serve.Status) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	data := struct {
		serve.Status
		Shown []serve.JobStatus
	}{Status: status, Shown: status.Jobs[:min(len(status.Jobs), shownJobs)]}
	_ = page.Execute(w, data) // The only error is that the client has gone.
}
