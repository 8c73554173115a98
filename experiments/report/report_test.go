package report_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/experiments/report"
	"github.com/allot-sched/allot/internal/fixture"
)

func page(s experiments.Scenario, candidates ...experiments.Entrant) string {
	ctx := context.Background()
	ev := fixture.Must(fixture.Must(s.Load()).Compare(ctx, candidates, []string{"fifo", "srtf"}, experiments.Options{}))
	var text strings.Builder
	fixture.Must(0, report.Write(ctx, &text, ev))
	return text.String()
}

func ExampleWrite() {
	s, _ := experiments.Open("dl2")
	s.Episodes = 1
	fmt.Println(regexp.MustCompile(`<title>.*`).FindString(page(s)))
	// Output: <title>Allot: srtf</title>
}

func TestUsersTextStaysText(t *testing.T) {
	const markup = `<script>alert(1)</script>&`
	s := fixture.Must(experiments.Open("allreduce"))
	s.Split, s.Speeds = "all", fixture.File(t, "speeds.csv", "model,workers,speed\n"+markup+",1,1\n")
	s.Trace = []string{fixture.File(t, "jobs.csv", "job_id,model,submit,duration\n"+markup+","+markup+",0,1\n")}
	e := fixture.Must(experiments.OpenEntrant(experiments.Builtin, "ps", 0))
	e.Name = markup
	text := page(s, e)
	if strings.Contains(text, "<script") || !strings.Contains(text, html.EscapeString(markup)) {
		t.Error("the markup is not shown as text")
	}
	sources := regexp.MustCompile(`(?:src|href)="([^"]*)"`).FindAllStringSubmatch(text, -1)
	for _, source := range sources {
		data, embedded := strings.CutPrefix(html.UnescapeString(source[1]), "data:image/svg+xml;base64,")
		svg := fixture.Must(base64.StdEncoding.DecodeString(data))
		if err := xml.Unmarshal(svg, new(any)); !embedded || err != nil || bytes.Contains(svg, []byte("<script")) || bytes.Contains(svg, []byte("NaN")) {
			t.Errorf("a figure is not plain, embedded SVG (%v)", err)
		}
	}
	if len(sources) != 7 {
		t.Errorf("there are %d figures, want 7", len(sources))
	}
}
